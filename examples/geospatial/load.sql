-- Ferries' positions, from Parquet files into a table with a partition for each hour and a spatial index.

CREATE OR REPLACE DIRECTORY ping_files AS 'examples/geospatial/pings';

BEGIN
  DBMS_CLOUD.CREATE_EXTERNAL_TABLE(
    table_name    => 'RAW_PINGS',
    file_uri_list => 'PING_FILES:*.parquet',
    format        => '{"type": "parquet", "schema": "first"}');
END;
/

CREATE TABLE pings (
  ferry   VARCHAR2(40),
  seen_at TIMESTAMP(3),
  lat     NUMBER(9,6),
  lon     NUMBER(9,6),
  place   SDO_GEOMETRY
)
CLUSTERING BY INTERLEAVED ORDER (seen_at, lon, lat) YES ON LOAD
PARTITION BY RANGE (seen_at) (PARTITION earlier VALUES LESS THAN (TIMESTAMP '2025-06-01 00:00:00'));

-- An exchange needs its partition to exist, so make the whole day's: h00 to h23.
BEGIN
  FOR h IN 0 .. 23 LOOP
    EXECUTE IMMEDIATE 'ALTER TABLE pings ADD PARTITION h' || TO_CHAR(h, 'FM00') || ' VALUES LESS THAN (TIMESTAMP '''
      || TO_CHAR(TIMESTAMP '2025-06-01 00:00:00' + NUMTODSINTERVAL(h + 1, 'HOUR'), 'YYYY-MM-DD HH24:MI:SS') || ''')';
  END LOOP;
END;
/

-- The first load goes straight into the table, which has no index yet.
INSERT /*+ APPEND */ INTO pings
SELECT ferry, seen_at, lat, lon, SDO_GEOMETRY(2001, 4326, SDO_POINT_TYPE(lon, lat, NULL), NULL, NULL)
FROM raw_pings
WHERE seen_at < TIMESTAMP '2025-06-01 04:00:00';
COMMIT;

-- The index starts unusable, and is built for each partition that has rows.
INSERT INTO user_sdo_geom_metadata VALUES ('PINGS', 'PLACE',
  SDO_DIM_ARRAY(SDO_DIM_ELEMENT('lon', -180, 180, 0.05), SDO_DIM_ELEMENT('lat', -90, 90, 0.05)), 4326);

CREATE INDEX pings_place ON pings (place) INDEXTYPE IS mdsys.spatial_index_v2
  PARAMETERS ('layer_gtype=point') LOCAL UNUSABLE;

BEGIN
  FOR p IN (SELECT partition_name FROM user_tab_partitions WHERE table_name = 'PINGS' AND segment_created = 'YES') LOOP
    EXECUTE IMMEDIATE 'ALTER INDEX pings_place REBUILD PARTITION ' || p.partition_name;
  END LOOP;
END;
/

-- A later hour is loaded and indexed on the side, and then swapped in with its index.
CREATE TABLE next_hour (
  ferry   VARCHAR2(40),
  seen_at TIMESTAMP(3),
  lat     NUMBER(9,6),
  lon     NUMBER(9,6),
  place   SDO_GEOMETRY
)
FOR STAGING
CLUSTERING BY INTERLEAVED ORDER (seen_at, lon, lat) YES ON LOAD;

INSERT /*+ APPEND */ INTO next_hour
SELECT ferry, seen_at, lat, lon, SDO_GEOMETRY(2001, 4326, SDO_POINT_TYPE(lon, lat, NULL), NULL, NULL)
FROM raw_pings
WHERE seen_at >= TIMESTAMP '2025-06-01 04:00:00' AND seen_at < TIMESTAMP '2025-06-01 05:00:00';
COMMIT;

INSERT INTO user_sdo_geom_metadata VALUES ('NEXT_HOUR', 'PLACE',
  SDO_DIM_ARRAY(SDO_DIM_ELEMENT('lon', -180, 180, 0.05), SDO_DIM_ELEMENT('lat', -90, 90, 0.05)), 4326);

CREATE INDEX next_hour_place ON next_hour (place) INDEXTYPE IS mdsys.spatial_index_v2
  PARAMETERS ('layer_gtype=point');

ALTER TABLE pings EXCHANGE PARTITION h04 WITH TABLE next_hour INCLUDING INDEXES WITHOUT VALIDATION;

-- Who was within a kilometre of Helsinki's South Harbour?
SELECT ferry, seen_at
FROM pings
WHERE SDO_WITHIN_DISTANCE(place, SDO_GEOMETRY('POINT (24.956 60.163)', 4326), 'distance=1 unit=km') = 'TRUE'
ORDER BY seen_at;
