CREATE TABLE notes (id NUMBER(9), note VARCHAR2(20));

BEGIN
  FOR i IN 1 .. 10000 LOOP
    INSERT INTO notes VALUES (i, 'note ' || i);
  END LOOP;
  COMMIT;
END;
/
