-- A family of sharded tables and a duplicated one, each loaded in one pass.
-- As it stands this needs no server. After servers.sql, the same script loads PostgreSQL shards.

CREATE DUPLICATED TABLE plans (
  plan_id NUMBER(2) PRIMARY KEY,
  title   VARCHAR2(20) NOT NULL
);

CREATE SHARDED TABLE riders (
  rider_id NUMBER(9) PRIMARY KEY,
  name     VARCHAR2(30) NOT NULL,
  plan_id  NUMBER(2) REFERENCES plans
)
PARTITION BY CONSISTENT HASH (rider_id) PARTITIONS AUTO;

-- A ride lives on its rider's shard.
CREATE SHARDED TABLE rides (
  rider_id NUMBER(9),
  ride_no  NUMBER(6),
  km       NUMBER(5,1) CHECK (km > 0),
  PRIMARY KEY (rider_id, ride_no),
  CONSTRAINT rides_rider FOREIGN KEY (rider_id) REFERENCES riders
)
PARTITION BY REFERENCE (rides_rider);

CREATE OR REPLACE DIRECTORY shard_files AS 'examples/shards';

CREATE TABLE riders_file (rider_id NUMBER(9), name VARCHAR2(30), plan_id NUMBER(2))
ORGANIZATION EXTERNAL (
  DEFAULT DIRECTORY shard_files
  ACCESS PARAMETERS (RECORDS DELIMITED BY NEWLINE NOLOGFILE NOBADFILE FIELDS TERMINATED BY '|')
  LOCATION ('riders.dat')
);

INSERT INTO plans VALUES (1, 'By the ride'), (2, 'Monthly');
INSERT INTO riders SELECT * FROM riders_file;
INSERT INTO rides SELECT rider_id, n, rider_id / 10 + n FROM riders, (SELECT LEVEL n FROM dual CONNECT BY LEVEL <= 3);
COMMIT;

DROP TABLE riders_file;

SELECT title, COUNT(*) AS rides, SUM(km) AS km
FROM rides JOIN riders USING (rider_id) JOIN plans USING (plan_id)
GROUP BY title ORDER BY title;

SELECT NVL(shard_name, '(embedded)') AS shard, table_name, SUM(num_rows) AS num_rows
FROM user_shard_chunks
GROUP BY shard_name, table_name ORDER BY 1, 2;
