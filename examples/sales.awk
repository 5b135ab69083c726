# Writes a made-up fortnight of till lines as CSV, in no order: awk -v rows=1000 -f sales.awk
BEGIN {
    if (!rows) rows = 200000
    srand(1)
    products = split("Apples;Bread;Coffee;Eggs;Milk;Oats;Rice;\"Salt, coarse\";Tea;Yoghurt", product, ";")
    split("CARD CARD CASH MOBILE", tender)
    print "line_id,sold_at,store_id,product_id,product,quantity,amount,tender,postcode"
    for (line = 1; line <= rows; line++) {
        do day = 1 + pick(14); while (rand() > (day % 7 == 6 ? 1 : 0.35 + day % 7 * 0.07))  # Saturdays are busiest
        store = 1 + pick(40)
        item = 1 + pick(products)
        quantity = 1 + int(rand() ^ 3 * 6)
        cents = (59 + item * 40) * quantity
        printf "%d,2024-04-%02d %02d:%02d:%02d,%d,%d,%s,%d,%d.%02d,%s,%05d\n", line, day, 8 + pick(12), pick(60),
            pick(60), store, item, product[item], quantity, cents / 100, cents % 100, tender[1 + pick(4)], store * 731
    }
}

function pick(count) { return int(rand() * count) % count }
