# A day's till lines: awk -v day=4 -f tills.awk > 2024-03-04.csv
# Most are of that day. Some stores report a day or two late, and a few lines are broken.
function pick(n) {
    seed = seed * 16807 % 2147483647
    return seed % n
}

BEGIN {
    seed = 7919 * day
    print "line_id,sold_at,store_id,product_id,quantity,amount"
    for (line = 1; line <= 2000; line++) {
        sold = pick(20) ? day : day - 1 - pick(2)
        quantity = 1 + pick(5)
        amount = sprintf("%.2f", quantity * (50 + pick(2000)) / 100)
        if (pick(100) == 0) quantity = 0
        if (pick(100) == 0) amount = ""
        printf "%d,2024-03-%02d %02d:%02d:00,", 100000 * day + line, sold, 8 + pick(12), pick(60)
        printf "%d,%d,%d,%s\n", 1 + pick(8), 1 + pick(50), quantity, amount
    }
}
