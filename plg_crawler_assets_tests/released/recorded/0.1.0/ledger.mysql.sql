-- Written at 2026-12-26T06:48:21+00:00
CREATE TABLE `malls` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;
CREATE TABLE `plg_sync_history` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `data_type` smallint(6) NOT NULL,
  `row_id` bigint(20) NOT NULL,
  `happened_at` bigint(20) NOT NULL,
  `event` smallint(6) NOT NULL,
  `reason` smallint(6) DEFAULT NULL,
  `config_id` bigint(20) DEFAULT NULL,
  `term` mediumtext DEFAULT NULL,
  `kind` mediumtext DEFAULT NULL,
  `mall_id` bigint(20) DEFAULT NULL,
  `schedule_id` bigint(20) DEFAULT NULL,
  `schedule_priority` bigint(20) DEFAULT NULL,
  `active` smallint(6) DEFAULT NULL,
  `message` text DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `plg_sync_history_row` (`data_type`,`row_id`)
) ENGINE=InnoDB AUTO_INCREMENT=39 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plg_sync_history` VALUES (1,1,1,1798267699006280,1,1,9007199254740993,'4901234567894','jan',1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (2,1,2,1798267699006280,1,1,9007199254740994,'shop:item-1','rakuten_id',2,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (4,2,1,1798267699135895,1,1,9007199254740995,'4901234567894','jan',1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (5,3,1,1798267699258630,1,1,9007199254740996,'家電',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (6,4,1,1798267699389043,1,1,9007199254740997,'ワイヤレス イヤホン 🎧 it\'s ',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (7,4,2,1798267699389043,1,1,9007199254740998,'edited',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (8,4,4,1798267699389043,1,1,9007199254740999,'deleted',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (9,4,5,1798267699389043,1,1,9007199254741000,'given another config',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (10,4,6,1798267699389043,1,1,9007199254741001,'crawl failed',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (11,4,7,1798267699389043,1,1,9007199254741002,'retry requested',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (12,4,8,1798267699389043,1,1,9007199254741003,'inactive',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (13,4,9,1798267699389043,1,1,9007199254741004,'soft-deleted',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (14,4,10,1798267699389043,1,1,9007199254741005,'crawl succeeded',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (21,4,3,1798267699389043,4,1,NULL,'refused',NULL,1,1,NULL,1,'使えない語です');
INSERT INTO `plg_sync_history` VALUES (22,4,3,1798267700085864,4,2,NULL,'refused',NULL,1,1,NULL,1,'使えない語です');
INSERT INTO `plg_sync_history` VALUES (23,4,5,1798267700132619,8,NULL,9007199254741006,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_history` VALUES (24,4,5,1798267700201162,3,9,9007199254741000,'given another config',NULL,1,1,NULL,0,NULL);
INSERT INTO `plg_sync_history` VALUES (25,4,2,1798267700201162,2,5,9007199254740998,'edited once',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (26,4,4,1798267700201162,3,9,9007199254740999,'deleted',NULL,1,1,NULL,0,NULL);
INSERT INTO `plg_sync_history` VALUES (27,4,8,1798267700201162,2,5,9007199254741003,'inactive',NULL,1,1,NULL,0,NULL);
INSERT INTO `plg_sync_history` VALUES (28,4,9,1798267700201162,3,9,9007199254741004,'soft-deleted',NULL,1,1,NULL,0,NULL);
INSERT INTO `plg_sync_history` VALUES (31,4,5,1798267700213282,2,11,9007199254741006,'given another config',NULL,1,1,NULL,1,NULL);
INSERT INTO `plg_sync_history` VALUES (32,4,6,1798267700292363,9,NULL,9007199254741001,NULL,NULL,NULL,NULL,NULL,NULL,'ページがありません');
INSERT INTO `plg_sync_history` VALUES (33,4,7,1798267700292363,9,NULL,9007199254741002,NULL,NULL,NULL,NULL,NULL,NULL,'HTTP 503');
INSERT INTO `plg_sync_history` VALUES (34,4,10,1798267700292363,10,NULL,9007199254741005,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_history` VALUES (35,1,3,1798267700589057,6,1,NULL,'2000000000053','jan',1,1,NULL,1,'the connection was lost (Server disconnected without sending a response.)');
INSERT INTO `plg_sync_history` VALUES (36,4,3,1798267700764477,4,2,NULL,'refused',NULL,1,1,NULL,1,'使えない語です');
INSERT INTO `plg_sync_history` VALUES (37,4,11,1798267700764477,5,1,NULL,'outcome unknown',NULL,1,1,NULL,1,'the connection was lost (Server disconnected without sending a response.)');
INSERT INTO `plg_sync_history` VALUES (38,4,7,1798267700898989,11,NULL,9007199254741002,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `plg_sync_leases` (
  `data_type` smallint(6) NOT NULL,
  `operation` smallint(6) NOT NULL,
  `token` bigint(20) DEFAULT NULL,
  `holder` varchar(255) DEFAULT NULL,
  `taken_at` bigint(20) DEFAULT NULL,
  `expires_at` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`data_type`,`operation`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plg_sync_leases` VALUES (1,1,NULL,'host pid 1',1798267700455862,NULL);
INSERT INTO `plg_sync_leases` VALUES (1,2,NULL,'host pid 1',1798267699413051,NULL);
INSERT INTO `plg_sync_leases` VALUES (1,3,NULL,'host pid 1',1798267699523761,NULL);
INSERT INTO `plg_sync_leases` VALUES (2,1,NULL,'host pid 1',1798267699025747,NULL);
INSERT INTO `plg_sync_leases` VALUES (2,2,NULL,'host pid 1',1798267699439792,NULL);
INSERT INTO `plg_sync_leases` VALUES (2,3,NULL,'host pid 1',1798267699556240,NULL);
INSERT INTO `plg_sync_leases` VALUES (3,1,NULL,'host pid 1',1798267699155029,NULL);
INSERT INTO `plg_sync_leases` VALUES (3,2,NULL,'host pid 1',1798267699474783,NULL);
INSERT INTO `plg_sync_leases` VALUES (3,3,NULL,'host pid 1',1798267699605331,NULL);
INSERT INTO `plg_sync_leases` VALUES (4,1,NULL,'host pid 1',1798267700637204,NULL);
INSERT INTO `plg_sync_leases` VALUES (4,2,NULL,'host pid 1',1798267700102389,NULL);
INSERT INTO `plg_sync_leases` VALUES (4,3,NULL,'host pid 1',1798267700225220,NULL);
CREATE TABLE `plg_sync_pending` (
  `data_type` smallint(6) NOT NULL,
  `operation` smallint(6) NOT NULL,
  `turn` bigint(20) NOT NULL,
  `row_id` bigint(20) NOT NULL,
  `reason` smallint(6) NOT NULL,
  `config_id` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`data_type`,`operation`,`turn`,`row_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plg_sync_pending` VALUES (1,1,0,3,1,NULL);
INSERT INTO `plg_sync_pending` VALUES (2,1,0,1,1,NULL);
INSERT INTO `plg_sync_pending` VALUES (3,1,0,1,1,NULL);
INSERT INTO `plg_sync_pending` VALUES (4,1,0,11,1,NULL);
INSERT INTO `plg_sync_pending` VALUES (4,1,1798267700016895,3,2,NULL);
INSERT INTO `plg_sync_pending` VALUES (4,2,0,-4611686018427387905,9,9007199254741000);
INSERT INTO `plg_sync_pending` VALUES (4,2,0,2,5,9007199254740998);
INSERT INTO `plg_sync_pending` VALUES (4,2,0,4,9,9007199254740999);
INSERT INTO `plg_sync_pending` VALUES (4,2,0,5,7,9007199254741006);
INSERT INTO `plg_sync_pending` VALUES (4,2,0,8,5,9007199254741003);
INSERT INTO `plg_sync_pending` VALUES (4,2,0,9,9,9007199254741004);
INSERT INTO `plg_sync_pending` VALUES (4,3,1798267699923324,6,14,9007199254741001);
INSERT INTO `plg_sync_pending` VALUES (4,3,1798267699923447,7,14,9007199254741002);
INSERT INTO `plg_sync_pending` VALUES (4,3,1798267699923460,10,15,9007199254741005);
CREATE TABLE `plg_sync_progress` (
  `data_type` smallint(6) NOT NULL,
  `operation` smallint(6) NOT NULL,
  `stored_at` bigint(20) DEFAULT NULL,
  `waiting_since` bigint(20) DEFAULT NULL,
  `first_accepted_at` bigint(20) DEFAULT NULL,
  `pulled_until` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`data_type`,`operation`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plg_sync_progress` VALUES (1,1,1798267700463842,NULL,1798267699006280,NULL);
INSERT INTO `plg_sync_progress` VALUES (1,2,1798267699415959,NULL,NULL,NULL);
INSERT INTO `plg_sync_progress` VALUES (1,3,1798267699535101,NULL,NULL,1798267699523761);
INSERT INTO `plg_sync_progress` VALUES (2,1,1798267699029070,NULL,1798267699135895,NULL);
INSERT INTO `plg_sync_progress` VALUES (2,2,1798267699445112,NULL,NULL,NULL);
INSERT INTO `plg_sync_progress` VALUES (2,3,1798267699574229,NULL,NULL,1798267699556240);
INSERT INTO `plg_sync_progress` VALUES (3,1,1798267699158057,NULL,1798267699258630,NULL);
INSERT INTO `plg_sync_progress` VALUES (3,2,1798267699481510,NULL,NULL,NULL);
INSERT INTO `plg_sync_progress` VALUES (3,3,1798267699619813,NULL,NULL,1798267699605331);
INSERT INTO `plg_sync_progress` VALUES (4,1,1798267700649075,NULL,1798267699389043,NULL);
INSERT INTO `plg_sync_progress` VALUES (4,2,1798267700105585,NULL,1798267700201162,NULL);
INSERT INTO `plg_sync_progress` VALUES (4,3,1798267700251879,NULL,NULL,1798267700225220);
CREATE TABLE `plg_sync_results` (
  `data_type` smallint(6) NOT NULL,
  `config_id` bigint(20) NOT NULL,
  `failed` smallint(6) NOT NULL,
  `crawled_at` bigint(20) NOT NULL,
  `verdict` int(11) NOT NULL DEFAULT 0,
  `message` text DEFAULT NULL,
  PRIMARY KEY (`data_type`,`config_id`,`failed`,`crawled_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plg_sync_results` VALUES (4,404,1,1798267699923454,0,'no row has this config');
INSERT INTO `plg_sync_results` VALUES (4,9007199254741001,1,1798267699923324,1,'ページがありません');
INSERT INTO `plg_sync_results` VALUES (4,9007199254741002,1,1798267699923447,1,'HTTP 503');
INSERT INTO `plg_sync_results` VALUES (4,9007199254741005,0,1798267699923460,1,NULL);
CREATE TABLE `plg_sync_rows_category_ranking_group` (
  `row_id` bigint(20) NOT NULL,
  `former_row_id` bigint(20) DEFAULT NULL,
  `config_id` bigint(20) DEFAULT NULL,
  `acked_at` bigint(20) DEFAULT NULL,
  `target_changed_at` bigint(20) DEFAULT NULL,
  `acked_term` mediumtext DEFAULT NULL,
  `acked_kind` mediumtext DEFAULT NULL,
  `acked_mall_id` bigint(20) DEFAULT NULL,
  `acked_schedule_id` bigint(20) DEFAULT NULL,
  `acked_schedule_priority` bigint(20) DEFAULT NULL,
  `acked_active` smallint(6) DEFAULT NULL,
  `tried_term` mediumtext DEFAULT NULL,
  `tried_kind` mediumtext DEFAULT NULL,
  `tried_mall_id` bigint(20) DEFAULT NULL,
  `tried_schedule_id` bigint(20) DEFAULT NULL,
  `tried_schedule_priority` bigint(20) DEFAULT NULL,
  `tried_active` smallint(6) DEFAULT NULL,
  `tried_at` bigint(20) DEFAULT NULL,
  `seen_sending` bigint(20) DEFAULT NULL,
  `seen_crawl` bigint(20) DEFAULT NULL,
  `seen_config_id` bigint(20) DEFAULT NULL,
  `tried_reason` smallint(6) DEFAULT NULL,
  `claim` bigint(20) DEFAULT NULL,
  `retarget_at` bigint(20) DEFAULT NULL,
  `pausing` int(11) NOT NULL DEFAULT 0,
  `open_requests` int(11) NOT NULL DEFAULT 0,
  `parked` int(11) NOT NULL DEFAULT 0,
  `attempts` int(11) NOT NULL DEFAULT 0,
  `asked` int(11) NOT NULL DEFAULT 0,
  `seen_asked` int(11) NOT NULL DEFAULT 0,
  `recrawl` int(11) NOT NULL DEFAULT 0,
  `new_target` int(11) NOT NULL DEFAULT 0,
  `next_attempt_at` bigint(20) DEFAULT NULL,
  `extra_send_at` bigint(20) DEFAULT NULL,
  `not_found_at` bigint(20) DEFAULT NULL,
  `waiting_since` bigint(20) DEFAULT NULL,
  `asked_at` bigint(20) DEFAULT NULL,
  `last_error` text DEFAULT NULL,
  PRIMARY KEY (`row_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plg_sync_rows_category_ranking_group` VALUES (1,NULL,9007199254740996,1798267699258630,NULL,'家電',NULL,1,1,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,1798267699187605,NULL,NULL,NULL,1,NULL,NULL,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `plg_sync_rows_product` (
  `row_id` bigint(20) NOT NULL,
  `former_row_id` bigint(20) DEFAULT NULL,
  `config_id` bigint(20) DEFAULT NULL,
  `acked_at` bigint(20) DEFAULT NULL,
  `target_changed_at` bigint(20) DEFAULT NULL,
  `acked_term` mediumtext DEFAULT NULL,
  `acked_kind` mediumtext DEFAULT NULL,
  `acked_mall_id` bigint(20) DEFAULT NULL,
  `acked_schedule_id` bigint(20) DEFAULT NULL,
  `acked_schedule_priority` bigint(20) DEFAULT NULL,
  `acked_active` smallint(6) DEFAULT NULL,
  `tried_term` mediumtext DEFAULT NULL,
  `tried_kind` mediumtext DEFAULT NULL,
  `tried_mall_id` bigint(20) DEFAULT NULL,
  `tried_schedule_id` bigint(20) DEFAULT NULL,
  `tried_schedule_priority` bigint(20) DEFAULT NULL,
  `tried_active` smallint(6) DEFAULT NULL,
  `tried_at` bigint(20) DEFAULT NULL,
  `seen_sending` bigint(20) DEFAULT NULL,
  `seen_crawl` bigint(20) DEFAULT NULL,
  `seen_config_id` bigint(20) DEFAULT NULL,
  `tried_reason` smallint(6) DEFAULT NULL,
  `claim` bigint(20) DEFAULT NULL,
  `retarget_at` bigint(20) DEFAULT NULL,
  `pausing` int(11) NOT NULL DEFAULT 0,
  `open_requests` int(11) NOT NULL DEFAULT 0,
  `parked` int(11) NOT NULL DEFAULT 0,
  `attempts` int(11) NOT NULL DEFAULT 0,
  `asked` int(11) NOT NULL DEFAULT 0,
  `seen_asked` int(11) NOT NULL DEFAULT 0,
  `recrawl` int(11) NOT NULL DEFAULT 0,
  `new_target` int(11) NOT NULL DEFAULT 0,
  `next_attempt_at` bigint(20) DEFAULT NULL,
  `extra_send_at` bigint(20) DEFAULT NULL,
  `not_found_at` bigint(20) DEFAULT NULL,
  `waiting_since` bigint(20) DEFAULT NULL,
  `asked_at` bigint(20) DEFAULT NULL,
  `last_error` text DEFAULT NULL,
  PRIMARY KEY (`row_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plg_sync_rows_product` VALUES (1,NULL,9007199254740993,1798267699006280,NULL,'4901234567894','jan',1,1,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,1798267698924124,NULL,NULL,NULL,1,NULL,NULL,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_rows_product` VALUES (2,NULL,9007199254740994,1798267699006280,NULL,'shop:item-1','rakuten_id',2,1,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,1798267698924124,NULL,NULL,NULL,1,NULL,NULL,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_rows_product` VALUES (3,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'2000000000053','jan',1,1,NULL,1,1798267700570559,0,0,NULL,1,NULL,NULL,0,1,1,0,0,0,0,0,NULL,NULL,NULL,1798267700463842,NULL,'the connection was lost (Server disconnected without sending a response.)');
CREATE TABLE `plg_sync_rows_reviews` (
  `row_id` bigint(20) NOT NULL,
  `former_row_id` bigint(20) DEFAULT NULL,
  `config_id` bigint(20) DEFAULT NULL,
  `acked_at` bigint(20) DEFAULT NULL,
  `target_changed_at` bigint(20) DEFAULT NULL,
  `acked_term` mediumtext DEFAULT NULL,
  `acked_kind` mediumtext DEFAULT NULL,
  `acked_mall_id` bigint(20) DEFAULT NULL,
  `acked_schedule_id` bigint(20) DEFAULT NULL,
  `acked_schedule_priority` bigint(20) DEFAULT NULL,
  `acked_active` smallint(6) DEFAULT NULL,
  `tried_term` mediumtext DEFAULT NULL,
  `tried_kind` mediumtext DEFAULT NULL,
  `tried_mall_id` bigint(20) DEFAULT NULL,
  `tried_schedule_id` bigint(20) DEFAULT NULL,
  `tried_schedule_priority` bigint(20) DEFAULT NULL,
  `tried_active` smallint(6) DEFAULT NULL,
  `tried_at` bigint(20) DEFAULT NULL,
  `seen_sending` bigint(20) DEFAULT NULL,
  `seen_crawl` bigint(20) DEFAULT NULL,
  `seen_config_id` bigint(20) DEFAULT NULL,
  `tried_reason` smallint(6) DEFAULT NULL,
  `claim` bigint(20) DEFAULT NULL,
  `retarget_at` bigint(20) DEFAULT NULL,
  `pausing` int(11) NOT NULL DEFAULT 0,
  `open_requests` int(11) NOT NULL DEFAULT 0,
  `parked` int(11) NOT NULL DEFAULT 0,
  `attempts` int(11) NOT NULL DEFAULT 0,
  `asked` int(11) NOT NULL DEFAULT 0,
  `seen_asked` int(11) NOT NULL DEFAULT 0,
  `recrawl` int(11) NOT NULL DEFAULT 0,
  `new_target` int(11) NOT NULL DEFAULT 0,
  `next_attempt_at` bigint(20) DEFAULT NULL,
  `extra_send_at` bigint(20) DEFAULT NULL,
  `not_found_at` bigint(20) DEFAULT NULL,
  `waiting_since` bigint(20) DEFAULT NULL,
  `asked_at` bigint(20) DEFAULT NULL,
  `last_error` text DEFAULT NULL,
  PRIMARY KEY (`row_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plg_sync_rows_reviews` VALUES (1,NULL,9007199254740995,1798267699135895,NULL,'4901234567894','jan',1,1,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,1798267699060460,NULL,NULL,NULL,1,NULL,NULL,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `plg_sync_rows_sq_ranking_group` (
  `row_id` bigint(20) NOT NULL,
  `former_row_id` bigint(20) DEFAULT NULL,
  `config_id` bigint(20) DEFAULT NULL,
  `acked_at` bigint(20) DEFAULT NULL,
  `target_changed_at` bigint(20) DEFAULT NULL,
  `acked_term` mediumtext DEFAULT NULL,
  `acked_kind` mediumtext DEFAULT NULL,
  `acked_mall_id` bigint(20) DEFAULT NULL,
  `acked_schedule_id` bigint(20) DEFAULT NULL,
  `acked_schedule_priority` bigint(20) DEFAULT NULL,
  `acked_active` smallint(6) DEFAULT NULL,
  `tried_term` mediumtext DEFAULT NULL,
  `tried_kind` mediumtext DEFAULT NULL,
  `tried_mall_id` bigint(20) DEFAULT NULL,
  `tried_schedule_id` bigint(20) DEFAULT NULL,
  `tried_schedule_priority` bigint(20) DEFAULT NULL,
  `tried_active` smallint(6) DEFAULT NULL,
  `tried_at` bigint(20) DEFAULT NULL,
  `seen_sending` bigint(20) DEFAULT NULL,
  `seen_crawl` bigint(20) DEFAULT NULL,
  `seen_config_id` bigint(20) DEFAULT NULL,
  `tried_reason` smallint(6) DEFAULT NULL,
  `claim` bigint(20) DEFAULT NULL,
  `retarget_at` bigint(20) DEFAULT NULL,
  `pausing` int(11) NOT NULL DEFAULT 0,
  `open_requests` int(11) NOT NULL DEFAULT 0,
  `parked` int(11) NOT NULL DEFAULT 0,
  `attempts` int(11) NOT NULL DEFAULT 0,
  `asked` int(11) NOT NULL DEFAULT 0,
  `seen_asked` int(11) NOT NULL DEFAULT 0,
  `recrawl` int(11) NOT NULL DEFAULT 0,
  `new_target` int(11) NOT NULL DEFAULT 0,
  `next_attempt_at` bigint(20) DEFAULT NULL,
  `extra_send_at` bigint(20) DEFAULT NULL,
  `not_found_at` bigint(20) DEFAULT NULL,
  `waiting_since` bigint(20) DEFAULT NULL,
  `asked_at` bigint(20) DEFAULT NULL,
  `last_error` text DEFAULT NULL,
  PRIMARY KEY (`row_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (-4611686018427387905,5,9007199254741000,1798267700201162,NULL,'given another config',NULL,1,1,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798267700176878,NULL,NULL,NULL,9,NULL,NULL,1,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (1,NULL,9007199254740997,1798267699389043,NULL,'ワイヤレス イヤホン 🎧 it\'s ',NULL,1,1,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,1798267699312845,NULL,NULL,NULL,1,NULL,NULL,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (2,NULL,9007199254740998,1798267700201162,1798267700176878,'edited once',NULL,1,1,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,1798267700176878,NULL,NULL,9007199254740998,5,NULL,NULL,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (3,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'refused',NULL,1,1,NULL,1,1798267700701697,2,0,NULL,2,NULL,NULL,0,0,0,3,0,0,0,0,1798267700964477,NULL,NULL,1798267699281387,NULL,'使えない語です');
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (4,NULL,9007199254740999,1798267700201162,NULL,'deleted',NULL,1,1,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798267700176878,NULL,NULL,NULL,9,NULL,NULL,1,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (5,NULL,9007199254741006,1798267700213282,NULL,'given another config',NULL,1,1,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,1798267700176878,NULL,NULL,9007199254741006,11,NULL,NULL,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (6,NULL,9007199254741001,1798267699389043,NULL,'crawl failed',NULL,1,1,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,1798267699312845,NULL,NULL,NULL,1,NULL,NULL,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (7,NULL,9007199254741002,1798267699389043,NULL,'retry requested',NULL,1,1,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,1798267699312845,NULL,NULL,NULL,1,NULL,NULL,0,0,0,0,1,0,1,0,NULL,NULL,NULL,NULL,1798267700903607,NULL);
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (8,NULL,9007199254741003,1798267700201162,NULL,'inactive',NULL,1,1,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798267700176878,NULL,NULL,9007199254741003,5,NULL,NULL,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (9,NULL,9007199254741004,1798267700201162,NULL,'soft-deleted',NULL,1,1,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,1798267700176878,NULL,NULL,9007199254741004,9,NULL,NULL,1,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (10,NULL,9007199254741005,1798267699389043,NULL,'crawl succeeded',NULL,1,1,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,1798267699312845,NULL,NULL,NULL,1,NULL,NULL,0,0,0,0,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `plg_sync_rows_sq_ranking_group` VALUES (11,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'outcome unknown',NULL,1,1,NULL,1,1798267700682654,0,0,NULL,1,NULL,NULL,0,1,0,0,0,0,0,0,NULL,NULL,NULL,1798267700649075,NULL,'the connection was lost (Server disconnected without sending a response.)');
CREATE TABLE `plg_sync_types` (
  `data_type` smallint(6) NOT NULL,
  `paused_at` bigint(20) DEFAULT NULL,
  `pause_note` text DEFAULT NULL,
  PRIMARY KEY (`data_type`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `plg_sync_types` VALUES (1,NULL,NULL);
INSERT INTO `plg_sync_types` VALUES (2,NULL,NULL);
INSERT INTO `plg_sync_types` VALUES (3,1798267701013088,'棚卸し中');
INSERT INTO `plg_sync_types` VALUES (4,NULL,NULL);
CREATE TABLE `plg_sync_version` (
  `version_num` varchar(32) NOT NULL,
  PRIMARY KEY (`version_num`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;
INSERT INTO `plg_sync_version` VALUES ('0001');
CREATE TABLE `summary_wishlist_categories` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `category_id` varchar(255) DEFAULT NULL,
  `mall_id` bigint(20) DEFAULT NULL,
  `schedule_id` int(11) DEFAULT NULL,
  `schedule_priority` int(11) DEFAULT NULL,
  `sending_status` int(11) DEFAULT 0,
  `crawl_status` int(11) DEFAULT 0,
  `status` int(11) DEFAULT 1,
  `crawl_config_id` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=3 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `summary_wishlist_categories` VALUES (1,'家電',1,1,NULL,1,1,1,9007199254740996);
INSERT INTO `summary_wishlist_categories` VALUES (2,'本',1,1,NULL,0,0,1,NULL);
CREATE TABLE `summary_wishlist_product_reviews` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `summary_wishlist_product_id` bigint(20) DEFAULT NULL,
  `schedule_id` int(11) DEFAULT NULL,
  `schedule_priority` int(11) DEFAULT NULL,
  `sending_status` int(11) DEFAULT 0,
  `crawl_status` int(11) DEFAULT 0,
  `status` int(11) DEFAULT 1,
  `crawl_config_id` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `summary_wishlist_product_id` (`summary_wishlist_product_id`)
) ENGINE=InnoDB AUTO_INCREMENT=2 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `summary_wishlist_product_reviews` VALUES (1,1,1,NULL,1,1,1,9007199254740995);
CREATE TABLE `summary_wishlist_products` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `input` varchar(255) DEFAULT NULL,
  `input_type` varchar(255) DEFAULT NULL,
  `mall_id` bigint(20) DEFAULT NULL,
  `schedule_id` int(11) DEFAULT NULL,
  `schedule_priority` int(11) DEFAULT NULL,
  `sending_status` int(11) DEFAULT 0,
  `crawl_status` int(11) DEFAULT 0,
  `status` int(11) DEFAULT 1,
  `crawl_config_id` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `summary_wishlist_products` VALUES (1,'4901234567894','jan',1,1,NULL,1,1,1,9007199254740993);
INSERT INTO `summary_wishlist_products` VALUES (2,'shop:item-1','rakuten_id',2,1,NULL,1,1,1,9007199254740994);
INSERT INTO `summary_wishlist_products` VALUES (3,'2000000000053','jan',1,1,NULL,0,0,1,NULL);
CREATE TABLE `summary_wishlist_search_queries` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `keyword` varchar(255) DEFAULT NULL,
  `mall_id` bigint(20) DEFAULT NULL,
  `schedule_id` int(11) DEFAULT NULL,
  `schedule_priority` int(11) DEFAULT NULL,
  `sending_status` int(11) DEFAULT 0,
  `crawl_status` int(11) DEFAULT 0,
  `status` int(11) DEFAULT 1,
  `crawl_config_id` bigint(20) DEFAULT NULL,
  `deleted_at` timestamp NULL DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=13 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `summary_wishlist_search_queries` VALUES (1,'ワイヤレス イヤホン 🎧 it\'s ',1,1,NULL,1,1,1,9007199254740997,NULL);
INSERT INTO `summary_wishlist_search_queries` VALUES (2,'edited again',1,1,9,1,1,1,9007199254740998,NULL);
INSERT INTO `summary_wishlist_search_queries` VALUES (3,'refused',1,1,NULL,2,0,1,NULL,NULL);
INSERT INTO `summary_wishlist_search_queries` VALUES (5,'given another config',1,1,NULL,1,1,1,9007199254741006,NULL);
INSERT INTO `summary_wishlist_search_queries` VALUES (6,'crawl failed',1,1,NULL,1,3,1,9007199254741001,NULL);
INSERT INTO `summary_wishlist_search_queries` VALUES (7,'retry requested',1,1,NULL,1,3,1,9007199254741002,NULL);
INSERT INTO `summary_wishlist_search_queries` VALUES (8,'inactive',1,1,NULL,1,1,0,9007199254741003,NULL);
INSERT INTO `summary_wishlist_search_queries` VALUES (9,'soft-deleted',1,1,NULL,1,1,1,9007199254741004,'2026-12-26 06:48:19');
INSERT INTO `summary_wishlist_search_queries` VALUES (10,'crawl succeeded',1,1,NULL,1,2,1,9007199254741005,NULL);
INSERT INTO `summary_wishlist_search_queries` VALUES (11,'outcome unknown',1,1,NULL,0,0,1,NULL,NULL);
INSERT INTO `summary_wishlist_search_queries` VALUES (12,'new',1,1,NULL,0,0,1,NULL,NULL);
