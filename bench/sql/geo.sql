BEGIN
  DBMS_CLOUD.CREATE_EXTERNAL_TABLE(
    table_name    => 'GEO_FILES',
    file_uri_list => '&source/*.parquet',
    format        => '{"type":"parquet", "schema":"first"}');
END;
/

CREATE ICEBERG TABLE geo (
  record_id STRING, request_time TIMESTAMP, device_id STRING, geo_lat NUMBER(38,15), geo_lon NUMBER(38,15),
  accuracy_m INT, country STRING, app STRING, geom SDO_GEOMETRY
)
CLUSTERING BY INTERLEAVED ORDER (request_time, geo_lon, geo_lat)
PARTITION BY (HOUR(request_time));

INSERT /*+ APPEND PARALLEL */ INTO geo
SELECT record_id, request_time, device_id, geo_lat, geo_lon, accuracy_m, country, app,
       SDO_GEOMETRY(2001, 4326, SDO_POINT_TYPE(geo_lon, geo_lat, NULL), NULL, NULL)
FROM geo_files;
COMMIT;
