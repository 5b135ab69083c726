-- Reads a delimited file through an external table, and copies it into an ordinary one.

CREATE TABLE boats (
  hull_no  NUMBER(6) PRIMARY KEY,
  name     VARCHAR2(40) NOT NULL,
  rig      VARCHAR2(12),
  length_m NUMBER(5,2)
);

CREATE OR REPLACE DIRECTORY harbour_files AS 'examples/external-table';
GRANT READ ON DIRECTORY harbour_files TO loader;

CREATE TABLE boats_file (
  hull_no  NUMBER(6) NOT NULL,
  name     VARCHAR2(40),
  rig      VARCHAR2(12),
  length_m NUMBER(5,2)
)
ORGANIZATION EXTERNAL (
  TYPE ORACLE_LOADER
  DEFAULT DIRECTORY harbour_files
  ACCESS PARAMETERS (FIELDS TERMINATED BY '|' MISSING FIELD VALUES ARE NULL (hull_no, name, rig, length_m))
  LOCATION ('boats.dat')
);

ALTER SESSION ENABLE PARALLEL DML;
INSERT /*+ APPEND PARALLEL(4) */ INTO boats (SELECT * FROM boats_file);
COMMIT;

DROP TABLE boats_file;

SELECT * FROM boats ORDER BY hull_no;
