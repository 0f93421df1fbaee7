-- A store as release 0.3.0 writes it. Never change this file.
PRAGMA application_id = 1886871907;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE calendar (day INTEGER, next_day INTEGER, PRIMARY KEY (day, next_day)) WITHOUT ROWID;
INSERT INTO "calendar" VALUES(1767139200,1767225600);
INSERT INTO "calendar" VALUES(1767225600,1767312000);
INSERT INTO "calendar" VALUES(1769817600,1769904000);
INSERT INTO "calendar" VALUES(1769904000,1769990400);
INSERT INTO "calendar" VALUES(1772236800,1772323200);
INSERT INTO "calendar" VALUES(1772323200,1772409600);
CREATE TABLE days (day INTEGER, label INTEGER, jobs NUMERIC, jobs_failed NUMERIC, jobs_waited NUMERIC, wait_seconds NUMERIC, core_hours_allocated NUMERIC, core_hours_used NUMERIC, core_hours_lost NUMERIC, core_hours_unmeasured NUMERIC, gpu_hours_allocated NUMERIC, gpu_hours_used NUMERIC, gpu_hours_lost NUMERIC, gpu_hours_unmeasured NUMERIC, memory_gb_hours_allocated NUMERIC, memory_gb_hours_used NUMERIC, memory_gb_hours_lost NUMERIC, memory_gb_hours_unmeasured NUMERIC, PRIMARY KEY (day, label)) WITHOUT ROWID;
INSERT INTO "days" VALUES(1767139200,1,0,0,0,0,1,0.5,0,0,0,0,0,0,4,1,0,0);
INSERT INTO "days" VALUES(1767225600,1,1,0,1,60,1,0.5,0,0,0,0,0,0,4,1,0,0);
INSERT INTO "days" VALUES(1769817600,1,0,0,0,0,1,0.5,0,0,0,0,0,0,4,1,0,0);
INSERT INTO "days" VALUES(1769904000,1,1,0,1,60,1,0.5,0,0,0,0,0,0,4,1,0,0);
INSERT INTO "days" VALUES(1772236800,1,0,0,0,0,1,0.5,0,0,0,0,0,0,4,1,0,0);
INSERT INTO "days" VALUES(1772323200,1,1,0,1,60,1,0.5,0,0,0,0,0,0,4,1,0,0);
CREATE TABLE forgotten_days (day INTEGER, label INTEGER, jobs NUMERIC, jobs_failed NUMERIC, jobs_waited NUMERIC, wait_seconds NUMERIC, core_hours_allocated NUMERIC, core_hours_used NUMERIC, core_hours_lost NUMERIC, core_hours_unmeasured NUMERIC, gpu_hours_allocated NUMERIC, gpu_hours_used NUMERIC, gpu_hours_lost NUMERIC, gpu_hours_unmeasured NUMERIC, memory_gb_hours_allocated NUMERIC, memory_gb_hours_used NUMERIC, memory_gb_hours_lost NUMERIC, memory_gb_hours_unmeasured NUMERIC, PRIMARY KEY (day, label)) WITHOUT ROWID;
INSERT INTO "forgotten_days" VALUES(1767139200,1,0,0,0,0,1,0.5,0,0,0,0,0,0,4,1,0,0);
INSERT INTO "forgotten_days" VALUES(1767225600,1,1,0,1,60,1,0.5,0,0,0,0,0,0,4,1,0,0);
INSERT INTO "forgotten_days" VALUES(1769817600,1,0,0,0,0,1,0.5,0,0,0,0,0,0,4,1,0,0);
INSERT INTO "forgotten_days" VALUES(1769904000,1,1,0,1,60,1,0.5,0,0,0,0,0,0,4,1,0,0);
CREATE TABLE gaps (schedd TEXT, begins INTEGER, ends INTEGER, noticed INTEGER);
CREATE TABLE jobs (label INTEGER, slot INTEGER, ended NUMERIC, failed NUMERIC, wait NUMERIC, wall NUMERIC, last_start NUMERIC, last_wall NUMERIC, first_start NUMERIC, lost NUMERIC, cores NUMERIC, gpus NUMERIC, memory NUMERIC, cpu_seconds NUMERIC, gpus_used NUMERIC, peak_memory NUMERIC);
INSERT INTO "jobs" VALUES(1,3,1772326800,0,60,7200,1772319600,7200,1772319600,0,1,0,4096,3600,NULL,1024);
CREATE TABLE labels (
    id INTEGER PRIMARY KEY, schedd TEXT, owner TEXT, "group" TEXT, project TEXT, gpu_model TEXT,
    UNIQUE (schedd, owner, "group", project, gpu_model));
INSERT INTO "labels" VALUES(1,'ap1.pool.test','alice','','','');
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT);
INSERT INTO "notes" VALUES('place','["ac4e46ebb8febca966d80369c5f6aa08", 2016]');
INSERT INTO "notes" VALUES('reached','1772326800');
INSERT INTO "notes" VALUES('collected','1772326800');
INSERT INTO "notes" VALUES('tidied','1772326800');
CREATE TABLE schedds (id INTEGER PRIMARY KEY, name TEXT UNIQUE);
INSERT INTO "schedds" VALUES(1,'ap1.pool.test');
CREATE TABLE seen (
    schedd INTEGER, submitted INTEGER, cluster INTEGER, process INTEGER,
    PRIMARY KEY (schedd, submitted, cluster, process)) WITHOUT ROWID;
INSERT INTO "seen" VALUES(1,1,1,0);
INSERT INTO "seen" VALUES(1,1,2,0);
INSERT INTO "seen" VALUES(1,1,3,0);
CREATE TABLE slots (id INTEGER PRIMARY KEY, recorded TEXT UNIQUE);
INSERT INTO "slots" VALUES(1,'{"rack": "1"}');
INSERT INTO "slots" VALUES(2,'{"rack": "2"}');
INSERT INTO "slots" VALUES(3,'{"rack": "3"}');
COMMIT;
