-- Creates an Iceberg table with partition transforms, fills it, changes it and looks at its partitions.

CREATE OR REPLACE DIRECTORY trip_files AS 'examples/iceberg-table';

CREATE TABLE new_trips (trip_id NUMBER(10), rider_id NUMBER(10), rode_on DATE, fare NUMBER(8,2))
ORGANIZATION EXTERNAL (
  TYPE ORACLE_LOADER
  DEFAULT DIRECTORY trip_files
  ACCESS PARAMETERS (RECORDS DELIMITED BY NEWLINE SKIP 1 FIELDS CSV DATE_FORMAT DATE MASK 'YYYY-MM-DD')
  LOCATION ('trips.csv')
);

-- Add WITHIN CATALOG lake, or run this with --catalog lake, for a mounted catalog. STORAGE LOCATION chooses the folder.
CREATE ICEBERG TABLE transit.trips (trip_id BIGINT, rider_id BIGINT, rode_on DATE, fare DOUBLE)
PARTITION BY (YEAR(rode_on), BUCKET(8, rider_id));

INSERT INTO transit.trips SELECT * FROM new_trips;
COMMIT;

UPDATE transit.trips SET fare = fare * 2 WHERE rode_on < DATE '2024-01-01';
DELETE FROM transit.trips WHERE fare = 0;
COMMIT;

SELECT * FROM transit.trips$partitions;

CREATE ICEBERG TABLE transit.trips_by_month
PARTITION BY (MONTH(rode_on))
AS SELECT * FROM transit.trips;

SELECT COUNT(*) AS months FROM transit.trips_by_month$partitions;

-- Without PURGE the files would stay.
DROP ICEBERG TABLE transit.trips_by_month PURGE;
