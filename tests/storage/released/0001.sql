BEGIN TRANSACTION;
CREATE TABLE accounts (
	id TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE conversations (
	id TEXT NOT NULL, 
	user TEXT, 
	updated DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "conversations" VALUES('c1','c-1',1.79889019043275070197e+09);
INSERT INTO "conversations" VALUES('c2','c-2',1.79889019043783617022e+09);
CREATE TABLE events (
	run INTEGER NOT NULL, 
	seq INTEGER NOT NULL, 
	format SMALLINT NOT NULL, 
	kind TEXT NOT NULL, 
	path TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	link BLOB NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (run, seq)
);
INSERT INTO "events" VALUES(1,1,1,'accepted','',1.79889019041639065745e+09,X'C2A1183E61F66A0E827CF869B2A5BE97F3D2','{"runnable":"support","input":"你好","user":"c-1","conversation":"c1"}');
INSERT INTO "events" VALUES(1,2,1,'claimed','',1.79889019042382621764e+09,X'C2A1317082854E93B521E909AA76EFC1D3BD','{"worker":"5fa7f7efd2064b18"}');
INSERT INTO "events" VALUES(1,3,1,'finished','prompt#0',1.79889019042493319509e+09,X'C2A12B2A37F823041E4351829AF5F574B1E3','{"value":{}}');
INSERT INTO "events" VALUES(1,4,1,'started','model#0/0',1.79889019042519927027e+09,X'C2A16B9E9C55EF78B13BD67A6AAFDE8C6C56','{"name":"scripted","kind":"model","input":{"messages":[["thread",0,1]],"instructions":"5722ddc4a9a451cea4773db6c7b97814","tools":"75c2c6d590c9e5b93071bd438d132a10"}}');
INSERT INTO "events" VALUES(1,5,1,'finished','model#0/0',1.79889019042531323432e+09,X'C2A16347CDB07B64F306304E45F8B46AB5AA','{"value":{"message":{"role":"assistant","text":"你好。"},"usage":{"input_tokens":108,"output_tokens":7,"cost":"0","estimated":true}}}');
INSERT INTO "events" VALUES(1,6,1,'returned','model#0',1.79889019042538261415e+09,X'C2A136A1E96DDE9674D24B287AA6A03247D5','{}');
INSERT INTO "events" VALUES(1,7,1,'released','',1.79889019042544317248e+09,X'C2A128381B4886A459369EF3F697C7B2BF4C','{"status":"done","output":"你好。"}');
INSERT INTO "events" VALUES(1,8,1,'rated','',1.79889019043012905125e+09,X'C2A12FA01DB3B7D3D0C104E6BE8BB5CE491D','{"score":1.0,"by":"c-1"}');
INSERT INTO "events" VALUES(2,1,1,'accepted','',1.79889019043267941481e+09,X'C2A1E8FD5C1C522086D3194382D405954908','{"runnable":"support","input":"Refund 7","user":"c-1","conversation":"c1"}');
INSERT INTO "events" VALUES(2,2,1,'claimed','',1.79889019043459987643e+09,X'C2A1B932501C60B4363575570A777B526AC9','{"worker":"5fa7f7efd2064b18"}');
INSERT INTO "events" VALUES(2,3,1,'recalled','',1.79889019043495774268e+09,X'C2A1A3F907EDB89EAB8173AA10942C8DE73E','{"until":1798890190.430129}');
INSERT INTO "events" VALUES(2,4,1,'finished','prompt#0',1.79889019043501424783e+09,X'C2A1319E65A925ECC263F464A2019EE567A3','{"value":{}}');
INSERT INTO "events" VALUES(2,5,1,'started','model#0/0',1.79889019043509221077e+09,X'C2A15D51E5B4F71FB1FC601912EF046F1178','{"name":"scripted","kind":"model","input":{"messages":[["thread",0,3]],"instructions":"5722ddc4a9a451cea4773db6c7b97814","tools":"75c2c6d590c9e5b93071bd438d132a10"}}');
INSERT INTO "events" VALUES(2,6,1,'finished','model#0/0',1.79889019043517422676e+09,X'C2A101B8B7C3F026D0A3F81D06F3E0F5C65D','{"value":{"message":{"role":"assistant","calls":[{"id":"call_cae3a8351e4443a295ec0694","name":"refund","arguments":"{\"order_id\": 7}"}]},"usage":{"input_tokens":121,"output_tokens":10,"cost":"0","estimated":true}}}');
INSERT INTO "events" VALUES(2,7,1,'returned','model#0',1.79889019043519854542e+09,X'C2A1372F1B76728D51BEAEBD5C445986F39D','{}');
INSERT INTO "events" VALUES(2,8,1,'opened','act#0/refund#0/approval#0',1.79889019043552303312e+09,X'C2A18BB37018499C4CA54019996CADEACFA9','{"kind":"approval","name":"refund","input":{"order_id":7},"tag":"9f781566e1e4d593","rule":{"editable":true}}');
INSERT INTO "events" VALUES(2,9,1,'released','',1.79889019043555593488e+09,X'C2A13E8E94E8BB2BF68D2A0E6F5DC483544D','{"status":"waiting"}');
INSERT INTO "events" VALUES(3,1,1,'accepted','',1.79889019043778443339e+09,X'C2A1F0AA4B4F9C3696C4801AAB851D1DE40F','{"runnable":"support","input":"Block my card","user":"c-2","conversation":"c2"}');
INSERT INTO "events" VALUES(3,2,1,'claimed','',1.79889019043923425672e+09,X'C2A14FEF40611F97F5D26738C8BB4C5D37CF','{"worker":"5fa7f7efd2064b18"}');
INSERT INTO "events" VALUES(3,3,1,'finished','prompt#0',1.79889019043950510023e+09,X'C2A18D23FC73084D2E3211702ECE9D0D23D2','{"value":{}}');
INSERT INTO "events" VALUES(3,4,1,'started','model#0/0',1.79889019043958306312e+09,X'C2A1FA6095D5D5B512C295A639602EDEC31F','{"name":"scripted","kind":"model","input":{"messages":[["thread",0,1]],"instructions":"5722ddc4a9a451cea4773db6c7b97814","tools":"75c2c6d590c9e5b93071bd438d132a10"}}');
INSERT INTO "events" VALUES(3,5,1,'finished','model#0/0',1.798890190439669609e+09,X'C2A12C60B90B654C38BD0F26353304995362','{"value":{"message":{"role":"assistant","calls":[{"id":"call_7ebad525671b41ed842cec0b","name":"ask_user","arguments":"{\"question\": \"Which card?\"}"}]},"usage":{"input_tokens":110,"output_tokens":13,"cost":"0","estimated":true}}}');
INSERT INTO "events" VALUES(3,6,1,'returned','model#0',1.79889019043969655038e+09,X'C2A14B6232C381699237B13F46E82E66885D','{}');
INSERT INTO "events" VALUES(3,7,1,'opened','act#0/ask_user#0/0/question#0',1.79889019043988537781e+09,X'C2A142ABFA2FEA098D7115F6DB24752EEFAE','{"kind":"question","reason":"Which card?"}');
INSERT INTO "events" VALUES(3,8,1,'released','',1.79889019043991971015e+09,X'C2A1C6BD9AE2C47B856D8109A257C55FF158','{"status":"waiting"}');
INSERT INTO "events" VALUES(4,1,1,'accepted','',1.79889019044142055509e+09,X'C2A159EA5C76C166B320116B17D9E08716CD','{"runnable":"payout","input":5}');
INSERT INTO "events" VALUES(4,2,1,'claimed','',1.79889019044221520424e+09,X'C2A1FD384FE51DC65ED4CAB441E8AC299855','{"worker":"5fa7f7efd2064b18"}');
INSERT INTO "events" VALUES(4,3,1,'started','append#0',1.79889019044243311882e+09,X'C2A1602E5E051E118DA359882C3829BDCBCC','{"name":"append","effect":"write","input":{"0":5}}');
INSERT INTO "events" VALUES(4,4,1,'finished','append#0',1.7988901904429330826e+09,X'C2A1BFECBEF852042FB23CF7DCD4401FBF0D','{"value":null}');
INSERT INTO "events" VALUES(4,5,1,'opened','message#0',1.79889019044296264654e+09,X'C2A1C53E96BD1AC3D06D235843339984AA04','{"kind":"message","name":"receipt"}');
INSERT INTO "events" VALUES(4,6,1,'released','',1.7988901904429869652e+09,X'C2A16E3E21145B505FA2565155F114B9681D','{"status":"waiting"}');
CREATE TABLE inbox (
	no INTEGER NOT NULL, 
	run INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	path TEXT NOT NULL, 
	body TEXT NOT NULL, 
	proof BLOB NOT NULL, 
	PRIMARY KEY (no)
);
CREATE TABLE last_seal (
	id INTEGER NOT NULL, 
	no INTEGER NOT NULL, 
	head BLOB NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "last_seal" VALUES(1,5,X'C2A1F1AA5A494BE2D16836B93A4115A6DDCF93906492CD8B12581C4F6C054A3B04FD');
CREATE TABLE pilothouse_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT pilothouse_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "pilothouse_version" VALUES('0001');
CREATE TABLE runs (
	no INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	runnable TEXT NOT NULL, 
	conversation TEXT, 
	user TEXT, 
	status TEXT NOT NULL, 
	created DOUBLE NOT NULL, 
	updated DOUBLE NOT NULL, 
	queued DOUBLE NOT NULL, 
	seq INTEGER NOT NULL, 
	head BLOB NOT NULL, 
	cancelled BOOLEAN NOT NULL, 
	mail INTEGER NOT NULL, 
	owner TEXT, 
	epoch INTEGER NOT NULL, 
	lease_until DOUBLE NOT NULL, 
	UNIQUE (id)
);
INSERT INTO "runs" VALUES(1,'greeting','support','c1','c-1','done',1.79889019041639065745e+09,1.79889019043012905125e+09,1.79889019041639065745e+09,8,X'C2A12FA01DB3B7D3D0C104E6BE8BB5CE491D58BDD62AB4850BFF0A3FE25F9A8BCCEF',0,0,NULL,1,1.79889020041953325273e+09);
INSERT INTO "runs" VALUES(2,'approval','support','c1','c-1','waiting',1.79889019043267941481e+09,1.79889019043555593488e+09,1.79889019043267941481e+09,9,X'C2A13E8E94E8BB2BF68D2A0E6F5DC483544DD45F98BAEA2AB5D48331606685825EC1',0,0,NULL,1,1.79889020043294024474e+09);
INSERT INTO "runs" VALUES(3,'question','support','c2','c-2','waiting',1.79889019043778443339e+09,1.79889019043991971015e+09,1.79889019043778443339e+09,8,X'C2A1C6BD9AE2C47B856D8109A257C55FF158CED3B665C0239E0C23493C12223CDCD6',0,0,NULL,1,1.79889020043797826769e+09);
INSERT INTO "runs" VALUES(4,'message','payout',NULL,NULL,'waiting',1.79889019044142055509e+09,1.7988901904429869652e+09,1.79889019044142055509e+09,6,X'C2A16E3E21145B505FA2565155F114B9681DB17564CE1AB29B652F558AA11D71BB55',0,0,NULL,1,1.79889020044148969642e+09);
CREATE TABLE seals (
	no INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	seq INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	body TEXT NOT NULL, 
	link BLOB NOT NULL, 
	PRIMARY KEY (no)
);
INSERT INTO "seals" VALUES(1,'seal','greeting',7,1.79889019042544317248e+09,'1:c2a128381b4886a459369ef3f697c7b2bf4c',X'C2A18CDDB6F8E4212930E215AF6240265AA8');
INSERT INTO "seals" VALUES(2,'seal','greeting',8,1.79889019043012905125e+09,'1:c2a12fa01db3b7d3d0c104e6be8bb5ce491d',X'C2A1C2B0B7BBD149DF7B9A3F1AA6E7077067');
INSERT INTO "seals" VALUES(3,'seal','approval',9,1.79889019043555593488e+09,'2:c2a13e8e94e8bb2bf68d2a0e6f5dc483544d',X'C2A11862AD2F395B42A5F4E78C77489DB077');
INSERT INTO "seals" VALUES(4,'seal','question',8,1.79889019043991971015e+09,'3:c2a1c6bd9ae2c47b856d8109a257c55ff158',X'C2A1835038A7C9DA905C0B88F8625D953727');
INSERT INTO "seals" VALUES(5,'seal','message',6,1.7988901904429869652e+09,'4:c2a16e3e21145b505fa2565155f114b9681d',X'C2A1F1AA5A494BE2D16836B93A4115A6DDCF');
CREATE TABLE texts (
	digest TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "texts" VALUES('5722ddc4a9a451cea4773db6c7b97814','"Be brief."');
INSERT INTO "texts" VALUES('75c2c6d590c9e5b93071bd438d132a10','[{"name":"refund","description":"","parameters":{"type":"object","properties":{"order_id":{"type":"integer"}},"required":["order_id"],"additionalProperties":false}},{"name":"ask_user","description":"Ask the user for something that you need, and wait for the answer.","parameters":{"type":"object","properties":{"question":{"type":"string"}},"required":["question"],"additionalProperties":false}}]');
CREATE TABLE waits (
	id TEXT NOT NULL, 
	run INTEGER NOT NULL, 
	seq INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	open BOOLEAN NOT NULL, 
	due DOUBLE, 
	worker TEXT, 
	request TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "waits" VALUES('wait_27ed103c6ed29ede',2,8,'approval',1,NULL,NULL,NULL);
INSERT INTO "waits" VALUES('wait_ed7aa3dc54768ab3',3,7,'question',1,NULL,NULL,NULL);
INSERT INTO "waits" VALUES('wait_6844910149d74379',4,5,'message',1,NULL,NULL,NULL);
CREATE INDEX inbox_by_run ON inbox (run);
CREATE INDEX runs_by_conversation ON runs (conversation, no);
CREATE INDEX runs_by_status ON runs (status, no);
CREATE INDEX waits_by_request ON waits (request);
CREATE INDEX waits_by_run ON waits (run);
CREATE INDEX waits_open ON waits (open, due);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',4);
COMMIT;
