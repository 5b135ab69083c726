-- Registers two PostgreSQL databases, whose servers have max_prepared_transactions above 0:
--   calve run examples/shards/servers.sql --define east=postgresql://... --define west=postgresql://...

CREATE SHARD east CONNECT TO '&east';
CREATE SHARD west CONNECT TO '&west';
