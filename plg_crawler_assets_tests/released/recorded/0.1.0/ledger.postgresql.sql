-- Written at 2026-12-26T06:48:14+00:00
CREATE TABLE public.malls (
    id bigint NOT NULL
);
CREATE SEQUENCE public.malls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.malls_id_seq OWNED BY public.malls.id;
CREATE TABLE public.plg_sync_history (
    id bigint NOT NULL,
    data_type smallint NOT NULL,
    row_id bigint NOT NULL,
    happened_at bigint NOT NULL,
    event smallint NOT NULL,
    reason smallint,
    config_id bigint,
    term text,
    kind text,
    mall_id bigint,
    schedule_id bigint,
    schedule_priority bigint,
    active smallint,
    message text
);
CREATE SEQUENCE public.plg_sync_history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.plg_sync_history_id_seq OWNED BY public.plg_sync_history.id;
CREATE TABLE public.plg_sync_leases (
    data_type smallint NOT NULL,
    operation smallint NOT NULL,
    token bigint,
    holder character varying(255),
    taken_at bigint,
    expires_at bigint
);
CREATE TABLE public.plg_sync_pending (
    data_type smallint NOT NULL,
    operation smallint NOT NULL,
    turn bigint NOT NULL,
    row_id bigint NOT NULL,
    reason smallint NOT NULL,
    config_id bigint
);
CREATE TABLE public.plg_sync_progress (
    data_type smallint NOT NULL,
    operation smallint NOT NULL,
    stored_at bigint,
    waiting_since bigint,
    first_accepted_at bigint,
    pulled_until bigint
);
CREATE TABLE public.plg_sync_results (
    data_type smallint NOT NULL,
    config_id bigint NOT NULL,
    failed smallint NOT NULL,
    crawled_at bigint NOT NULL,
    verdict integer DEFAULT 0 NOT NULL,
    message text
);
CREATE TABLE public.plg_sync_rows_category_ranking_group (
    row_id bigint NOT NULL,
    former_row_id bigint,
    config_id bigint,
    acked_at bigint,
    target_changed_at bigint,
    acked_term text,
    acked_kind text,
    acked_mall_id bigint,
    acked_schedule_id bigint,
    acked_schedule_priority bigint,
    acked_active smallint,
    tried_term text,
    tried_kind text,
    tried_mall_id bigint,
    tried_schedule_id bigint,
    tried_schedule_priority bigint,
    tried_active smallint,
    tried_at bigint,
    seen_sending bigint,
    seen_crawl bigint,
    seen_config_id bigint,
    tried_reason smallint,
    claim bigint,
    retarget_at bigint,
    pausing integer DEFAULT 0 NOT NULL,
    open_requests integer DEFAULT 0 NOT NULL,
    parked integer DEFAULT 0 NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    asked integer DEFAULT 0 NOT NULL,
    seen_asked integer DEFAULT 0 NOT NULL,
    recrawl integer DEFAULT 0 NOT NULL,
    new_target integer DEFAULT 0 NOT NULL,
    next_attempt_at bigint,
    extra_send_at bigint,
    not_found_at bigint,
    waiting_since bigint,
    asked_at bigint,
    last_error text
);
CREATE TABLE public.plg_sync_rows_product (
    row_id bigint NOT NULL,
    former_row_id bigint,
    config_id bigint,
    acked_at bigint,
    target_changed_at bigint,
    acked_term text,
    acked_kind text,
    acked_mall_id bigint,
    acked_schedule_id bigint,
    acked_schedule_priority bigint,
    acked_active smallint,
    tried_term text,
    tried_kind text,
    tried_mall_id bigint,
    tried_schedule_id bigint,
    tried_schedule_priority bigint,
    tried_active smallint,
    tried_at bigint,
    seen_sending bigint,
    seen_crawl bigint,
    seen_config_id bigint,
    tried_reason smallint,
    claim bigint,
    retarget_at bigint,
    pausing integer DEFAULT 0 NOT NULL,
    open_requests integer DEFAULT 0 NOT NULL,
    parked integer DEFAULT 0 NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    asked integer DEFAULT 0 NOT NULL,
    seen_asked integer DEFAULT 0 NOT NULL,
    recrawl integer DEFAULT 0 NOT NULL,
    new_target integer DEFAULT 0 NOT NULL,
    next_attempt_at bigint,
    extra_send_at bigint,
    not_found_at bigint,
    waiting_since bigint,
    asked_at bigint,
    last_error text
);
CREATE TABLE public.plg_sync_rows_reviews (
    row_id bigint NOT NULL,
    former_row_id bigint,
    config_id bigint,
    acked_at bigint,
    target_changed_at bigint,
    acked_term text,
    acked_kind text,
    acked_mall_id bigint,
    acked_schedule_id bigint,
    acked_schedule_priority bigint,
    acked_active smallint,
    tried_term text,
    tried_kind text,
    tried_mall_id bigint,
    tried_schedule_id bigint,
    tried_schedule_priority bigint,
    tried_active smallint,
    tried_at bigint,
    seen_sending bigint,
    seen_crawl bigint,
    seen_config_id bigint,
    tried_reason smallint,
    claim bigint,
    retarget_at bigint,
    pausing integer DEFAULT 0 NOT NULL,
    open_requests integer DEFAULT 0 NOT NULL,
    parked integer DEFAULT 0 NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    asked integer DEFAULT 0 NOT NULL,
    seen_asked integer DEFAULT 0 NOT NULL,
    recrawl integer DEFAULT 0 NOT NULL,
    new_target integer DEFAULT 0 NOT NULL,
    next_attempt_at bigint,
    extra_send_at bigint,
    not_found_at bigint,
    waiting_since bigint,
    asked_at bigint,
    last_error text
);
CREATE TABLE public.plg_sync_rows_sq_ranking_group (
    row_id bigint NOT NULL,
    former_row_id bigint,
    config_id bigint,
    acked_at bigint,
    target_changed_at bigint,
    acked_term text,
    acked_kind text,
    acked_mall_id bigint,
    acked_schedule_id bigint,
    acked_schedule_priority bigint,
    acked_active smallint,
    tried_term text,
    tried_kind text,
    tried_mall_id bigint,
    tried_schedule_id bigint,
    tried_schedule_priority bigint,
    tried_active smallint,
    tried_at bigint,
    seen_sending bigint,
    seen_crawl bigint,
    seen_config_id bigint,
    tried_reason smallint,
    claim bigint,
    retarget_at bigint,
    pausing integer DEFAULT 0 NOT NULL,
    open_requests integer DEFAULT 0 NOT NULL,
    parked integer DEFAULT 0 NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    asked integer DEFAULT 0 NOT NULL,
    seen_asked integer DEFAULT 0 NOT NULL,
    recrawl integer DEFAULT 0 NOT NULL,
    new_target integer DEFAULT 0 NOT NULL,
    next_attempt_at bigint,
    extra_send_at bigint,
    not_found_at bigint,
    waiting_since bigint,
    asked_at bigint,
    last_error text
);
CREATE TABLE public.plg_sync_types (
    data_type smallint NOT NULL,
    paused_at bigint,
    pause_note text
);
CREATE TABLE public.plg_sync_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.summary_wishlist_categories (
    id bigint NOT NULL,
    category_id character varying(255),
    mall_id bigint,
    schedule_id integer,
    schedule_priority integer,
    sending_status integer DEFAULT 0,
    crawl_status integer DEFAULT 0,
    status integer DEFAULT 1,
    crawl_config_id bigint
);
CREATE SEQUENCE public.summary_wishlist_categories_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.summary_wishlist_categories_id_seq OWNED BY public.summary_wishlist_categories.id;
CREATE TABLE public.summary_wishlist_product_reviews (
    id bigint NOT NULL,
    summary_wishlist_product_id bigint,
    schedule_id integer,
    schedule_priority integer,
    sending_status integer DEFAULT 0,
    crawl_status integer DEFAULT 0,
    status integer DEFAULT 1,
    crawl_config_id bigint
);
CREATE SEQUENCE public.summary_wishlist_product_reviews_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.summary_wishlist_product_reviews_id_seq OWNED BY public.summary_wishlist_product_reviews.id;
CREATE TABLE public.summary_wishlist_products (
    id bigint NOT NULL,
    input character varying(255),
    input_type character varying(255),
    mall_id bigint,
    schedule_id integer,
    schedule_priority integer,
    sending_status integer DEFAULT 0,
    crawl_status integer DEFAULT 0,
    status integer DEFAULT 1,
    crawl_config_id bigint
);
CREATE SEQUENCE public.summary_wishlist_products_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.summary_wishlist_products_id_seq OWNED BY public.summary_wishlist_products.id;
CREATE TABLE public.summary_wishlist_search_queries (
    id bigint NOT NULL,
    keyword character varying(255),
    mall_id bigint,
    schedule_id integer,
    schedule_priority integer,
    sending_status integer DEFAULT 0,
    crawl_status integer DEFAULT 0,
    status integer DEFAULT 1,
    crawl_config_id bigint,
    deleted_at timestamp without time zone
);
CREATE SEQUENCE public.summary_wishlist_search_queries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.summary_wishlist_search_queries_id_seq OWNED BY public.summary_wishlist_search_queries.id;
ALTER TABLE ONLY public.malls ALTER COLUMN id SET DEFAULT nextval('public.malls_id_seq'::regclass);
ALTER TABLE ONLY public.plg_sync_history ALTER COLUMN id SET DEFAULT nextval('public.plg_sync_history_id_seq'::regclass);
ALTER TABLE ONLY public.summary_wishlist_categories ALTER COLUMN id SET DEFAULT nextval('public.summary_wishlist_categories_id_seq'::regclass);
ALTER TABLE ONLY public.summary_wishlist_product_reviews ALTER COLUMN id SET DEFAULT nextval('public.summary_wishlist_product_reviews_id_seq'::regclass);
ALTER TABLE ONLY public.summary_wishlist_products ALTER COLUMN id SET DEFAULT nextval('public.summary_wishlist_products_id_seq'::regclass);
ALTER TABLE ONLY public.summary_wishlist_search_queries ALTER COLUMN id SET DEFAULT nextval('public.summary_wishlist_search_queries_id_seq'::regclass);
INSERT INTO public.plg_sync_history VALUES (1, 1, 1, 1798267692875871, 1, 1, 9007199254740993, '4901234567894', 'jan', 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (2, 1, 2, 1798267692875871, 1, 1, 9007199254740994, 'shop:item-1', 'rakuten_id', 2, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (3, 2, 1, 1798267692946226, 1, 1, 9007199254740995, '4901234567894', 'jan', 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (4, 3, 1, 1798267693045885, 1, 1, 9007199254740996, '家電', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (5, 4, 1, 1798267693171117, 1, 1, 9007199254740997, 'ワイヤレス イヤホン 🎧 it''s ', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (6, 4, 2, 1798267693171117, 1, 1, 9007199254740998, 'edited', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (7, 4, 4, 1798267693171117, 1, 1, 9007199254740999, 'deleted', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (8, 4, 5, 1798267693171117, 1, 1, 9007199254741000, 'given another config', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (9, 4, 6, 1798267693171117, 1, 1, 9007199254741001, 'crawl failed', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (10, 4, 7, 1798267693171117, 1, 1, 9007199254741002, 'retry requested', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (11, 4, 8, 1798267693171117, 1, 1, 9007199254741003, 'inactive', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (12, 4, 9, 1798267693171117, 1, 1, 9007199254741004, 'soft-deleted', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (13, 4, 10, 1798267693171117, 1, 1, 9007199254741005, 'crawl succeeded', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (14, 4, 3, 1798267693171117, 4, 1, NULL, 'refused', NULL, 1, 1, NULL, 1, '使えない語です');
INSERT INTO public.plg_sync_history VALUES (15, 4, 3, 1798267693540585, 4, 2, NULL, 'refused', NULL, 1, 1, NULL, 1, '使えない語です');
INSERT INTO public.plg_sync_history VALUES (16, 4, 5, 1798267693577014, 8, NULL, 9007199254741006, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_history VALUES (17, 4, 5, 1798267693640355, 3, 9, 9007199254741000, 'given another config', NULL, 1, 1, NULL, 0, NULL);
INSERT INTO public.plg_sync_history VALUES (18, 4, 2, 1798267693640355, 2, 5, 9007199254740998, 'edited once', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (19, 4, 4, 1798267693640355, 3, 9, 9007199254740999, 'deleted', NULL, 1, 1, NULL, 0, NULL);
INSERT INTO public.plg_sync_history VALUES (20, 4, 8, 1798267693640355, 2, 5, 9007199254741003, 'inactive', NULL, 1, 1, NULL, 0, NULL);
INSERT INTO public.plg_sync_history VALUES (21, 4, 9, 1798267693640355, 3, 9, 9007199254741004, 'soft-deleted', NULL, 1, 1, NULL, 0, NULL);
INSERT INTO public.plg_sync_history VALUES (22, 4, 5, 1798267693640355, 2, 11, 9007199254741006, 'given another config', NULL, 1, 1, NULL, 1, NULL);
INSERT INTO public.plg_sync_history VALUES (23, 4, 6, 1798267693717319, 9, NULL, 9007199254741001, NULL, NULL, NULL, NULL, NULL, NULL, 'ページがありません');
INSERT INTO public.plg_sync_history VALUES (24, 4, 7, 1798267693717319, 9, NULL, 9007199254741002, NULL, NULL, NULL, NULL, NULL, NULL, 'HTTP 503');
INSERT INTO public.plg_sync_history VALUES (25, 4, 10, 1798267693717319, 10, NULL, 9007199254741005, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_history VALUES (26, 1, 3, 1798267693842771, 6, 1, NULL, '2000000000053', 'jan', 1, 1, NULL, 1, 'the connection was lost (Server disconnected without sending a response.)');
INSERT INTO public.plg_sync_history VALUES (27, 4, 11, 1798267694069796, 5, 1, NULL, 'outcome unknown', NULL, 1, 1, NULL, 1, 'the connection was lost (Server disconnected without sending a response.)');
INSERT INTO public.plg_sync_history VALUES (28, 4, 3, 1798267694069796, 4, 2, NULL, 'refused', NULL, 1, 1, NULL, 1, '使えない語です');
INSERT INTO public.plg_sync_history VALUES (29, 4, 7, 1798267694171592, 11, NULL, 9007199254741002, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_leases VALUES (4, 1, NULL, 'host pid 1', 1798267693885256, NULL);
INSERT INTO public.plg_sync_leases VALUES (2, 1, NULL, 'host pid 1', 1798267692896759, NULL);
INSERT INTO public.plg_sync_leases VALUES (3, 1, NULL, 'host pid 1', 1798267692959609, NULL);
INSERT INTO public.plg_sync_leases VALUES (1, 2, NULL, 'host pid 1', 1798267693190466, NULL);
INSERT INTO public.plg_sync_leases VALUES (2, 2, NULL, 'host pid 1', 1798267693212604, NULL);
INSERT INTO public.plg_sync_leases VALUES (3, 2, NULL, 'host pid 1', 1798267693234456, NULL);
INSERT INTO public.plg_sync_leases VALUES (1, 3, NULL, 'host pid 1', 1798267693281245, NULL);
INSERT INTO public.plg_sync_leases VALUES (2, 3, NULL, 'host pid 1', 1798267693310693, NULL);
INSERT INTO public.plg_sync_leases VALUES (3, 3, NULL, 'host pid 1', 1798267693338069, NULL);
INSERT INTO public.plg_sync_leases VALUES (4, 2, NULL, 'host pid 1', 1798267693552628, NULL);
INSERT INTO public.plg_sync_leases VALUES (4, 3, NULL, 'host pid 1', 1798267693661112, NULL);
INSERT INTO public.plg_sync_leases VALUES (1, 1, NULL, 'host pid 1', 1798267693784716, NULL);
INSERT INTO public.plg_sync_pending VALUES (2, 1, 0, 1, 1, NULL);
INSERT INTO public.plg_sync_pending VALUES (3, 1, 0, 1, 1, NULL);
INSERT INTO public.plg_sync_pending VALUES (4, 2, 0, 2, 5, 9007199254740998);
INSERT INTO public.plg_sync_pending VALUES (4, 2, 0, 5, 7, 9007199254741006);
INSERT INTO public.plg_sync_pending VALUES (4, 2, 0, 8, 5, 9007199254741003);
INSERT INTO public.plg_sync_pending VALUES (4, 2, 0, 9, 9, 9007199254741004);
INSERT INTO public.plg_sync_pending VALUES (4, 2, 0, 4, 9, 9007199254740999);
INSERT INTO public.plg_sync_pending VALUES (4, 2, 0, -4611686018427387905, 9, 9007199254741000);
INSERT INTO public.plg_sync_pending VALUES (4, 3, 1798267693459309, 6, 14, 9007199254741001);
INSERT INTO public.plg_sync_pending VALUES (4, 3, 1798267693459374, 7, 14, 9007199254741002);
INSERT INTO public.plg_sync_pending VALUES (4, 3, 1798267693459385, 10, 15, 9007199254741005);
INSERT INTO public.plg_sync_pending VALUES (1, 1, 0, 3, 1, NULL);
INSERT INTO public.plg_sync_pending VALUES (4, 1, 1798267693525032, 3, 2, NULL);
INSERT INTO public.plg_sync_pending VALUES (4, 1, 0, 11, 1, NULL);
INSERT INTO public.plg_sync_progress VALUES (2, 1, 1798267692904283, NULL, 1798267692946226, NULL);
INSERT INTO public.plg_sync_progress VALUES (3, 1, 1798267692962403, NULL, 1798267693045885, NULL);
INSERT INTO public.plg_sync_progress VALUES (1, 2, 1798267693192953, NULL, NULL, NULL);
INSERT INTO public.plg_sync_progress VALUES (2, 2, 1798267693215069, NULL, NULL, NULL);
INSERT INTO public.plg_sync_progress VALUES (3, 2, 1798267693237077, NULL, NULL, NULL);
INSERT INTO public.plg_sync_progress VALUES (1, 3, 1798267693292704, NULL, NULL, 1798267693281245);
INSERT INTO public.plg_sync_progress VALUES (2, 3, 1798267693321739, NULL, NULL, 1798267693310693);
INSERT INTO public.plg_sync_progress VALUES (3, 3, 1798267693349338, NULL, NULL, 1798267693338069);
INSERT INTO public.plg_sync_progress VALUES (4, 2, 1798267693555142, NULL, 1798267693640355, NULL);
INSERT INTO public.plg_sync_progress VALUES (4, 3, 1798267693684037, NULL, NULL, 1798267693661112);
INSERT INTO public.plg_sync_progress VALUES (1, 1, 1798267693791487, NULL, 1798267692875871, NULL);
INSERT INTO public.plg_sync_progress VALUES (4, 1, 1798267693890089, NULL, 1798267693171117, NULL);
INSERT INTO public.plg_sync_results VALUES (4, 404, 1, 1798267693459379, 0, 'no row has this config');
INSERT INTO public.plg_sync_results VALUES (4, 9007199254741001, 1, 1798267693459309, 1, 'ページがありません');
INSERT INTO public.plg_sync_results VALUES (4, 9007199254741002, 1, 1798267693459374, 1, 'HTTP 503');
INSERT INTO public.plg_sync_results VALUES (4, 9007199254741005, 0, 1798267693459385, 1, NULL);
INSERT INTO public.plg_sync_rows_category_ranking_group VALUES (1, NULL, 9007199254740996, 1798267693045885, NULL, '家電', NULL, 1, 1, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798267692983499, NULL, NULL, NULL, 1, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_product VALUES (1, NULL, 9007199254740993, 1798267692875871, NULL, '4901234567894', 'jan', 1, 1, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798267692812101, NULL, NULL, NULL, 1, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_product VALUES (2, NULL, 9007199254740994, 1798267692875871, NULL, 'shop:item-1', 'rakuten_id', 2, 1, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798267692812101, NULL, NULL, NULL, 1, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_product VALUES (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '2000000000053', 'jan', 1, 1, NULL, 1, 1798267693825545, 0, 0, NULL, 1, NULL, NULL, 0, 1, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798267693791487, NULL, 'the connection was lost (Server disconnected without sending a response.)');
INSERT INTO public.plg_sync_rows_reviews VALUES (1, NULL, 9007199254740995, 1798267692946226, NULL, '4901234567894', 'jan', 1, 1, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798267692933690, NULL, NULL, NULL, 1, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (1, NULL, 9007199254740997, 1798267693171117, NULL, 'ワイヤレス イヤホン 🎧 it''s ', NULL, 1, 1, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798267693100060, NULL, NULL, NULL, 1, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (6, NULL, 9007199254741001, 1798267693171117, NULL, 'crawl failed', NULL, 1, 1, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798267693100060, NULL, NULL, NULL, 1, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (10, NULL, 9007199254741005, 1798267693171117, NULL, 'crawl succeeded', NULL, 1, 1, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798267693100060, NULL, NULL, NULL, 1, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (-4611686018427387905, 5, 9007199254741000, 1798267693640355, NULL, 'given another config', NULL, 1, 1, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, 1798267693616494, NULL, NULL, NULL, 9, NULL, NULL, 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (2, NULL, 9007199254740998, 1798267693640355, 1798267693616494, 'edited once', NULL, 1, 1, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798267693616494, NULL, NULL, 9007199254740998, 5, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (4, NULL, 9007199254740999, 1798267693640355, NULL, 'deleted', NULL, 1, 1, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, 1798267693616494, NULL, NULL, NULL, 9, NULL, NULL, 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (8, NULL, 9007199254741003, 1798267693640355, NULL, 'inactive', NULL, 1, 1, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, 1798267693616494, NULL, NULL, 9007199254741003, 5, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (9, NULL, 9007199254741004, 1798267693640355, NULL, 'soft-deleted', NULL, 1, 1, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, 1798267693616494, NULL, NULL, 9007199254741004, 9, NULL, NULL, 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (5, NULL, 9007199254741006, 1798267693640355, NULL, 'given another config', NULL, 1, 1, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798267693616494, NULL, NULL, 9007199254741006, 11, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (11, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'outcome unknown', NULL, 1, 1, NULL, 1, 1798267693984413, 0, 0, NULL, 1, NULL, NULL, 0, 1, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798267693890089, NULL, 'the connection was lost (Server disconnected without sending a response.)');
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'refused', NULL, 1, 1, NULL, 1, 1798267694010638, 2, 0, NULL, 2, NULL, NULL, 0, 0, 0, 3, 0, 0, 0, 0, 1798267694269796, NULL, NULL, 1798267693072407, NULL, '使えない語です');
INSERT INTO public.plg_sync_rows_sq_ranking_group VALUES (7, NULL, 9007199254741002, 1798267693171117, NULL, 'retry requested', NULL, 1, 1, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, 1798267693100060, NULL, NULL, NULL, 1, NULL, NULL, 0, 0, 0, 0, 1, 0, 1, 0, NULL, NULL, NULL, NULL, 1798267694176302, NULL);
INSERT INTO public.plg_sync_types VALUES (1, NULL, NULL);
INSERT INTO public.plg_sync_types VALUES (2, NULL, NULL);
INSERT INTO public.plg_sync_types VALUES (4, NULL, NULL);
INSERT INTO public.plg_sync_types VALUES (3, 1798267694251024, '棚卸し中');
INSERT INTO public.plg_sync_version VALUES ('0001');
INSERT INTO public.summary_wishlist_categories VALUES (1, '家電', 1, 1, NULL, 1, 1, 1, 9007199254740996);
INSERT INTO public.summary_wishlist_categories VALUES (2, '本', 1, 1, NULL, 0, 0, 1, NULL);
INSERT INTO public.summary_wishlist_product_reviews VALUES (1, 1, 1, NULL, 1, 1, 1, 9007199254740995);
INSERT INTO public.summary_wishlist_products VALUES (1, '4901234567894', 'jan', 1, 1, NULL, 1, 1, 1, 9007199254740993);
INSERT INTO public.summary_wishlist_products VALUES (2, 'shop:item-1', 'rakuten_id', 2, 1, NULL, 1, 1, 1, 9007199254740994);
INSERT INTO public.summary_wishlist_products VALUES (3, '2000000000053', 'jan', 1, 1, NULL, 0, 0, 1, NULL);
INSERT INTO public.summary_wishlist_search_queries VALUES (1, 'ワイヤレス イヤホン 🎧 it''s ', 1, 1, NULL, 1, 1, 1, 9007199254740997, NULL);
INSERT INTO public.summary_wishlist_search_queries VALUES (3, 'refused', 1, 1, NULL, 2, 0, 1, NULL, NULL);
INSERT INTO public.summary_wishlist_search_queries VALUES (5, 'given another config', 1, 1, NULL, 1, 1, 1, 9007199254741006, NULL);
INSERT INTO public.summary_wishlist_search_queries VALUES (8, 'inactive', 1, 1, NULL, 1, 1, 0, 9007199254741003, NULL);
INSERT INTO public.summary_wishlist_search_queries VALUES (9, 'soft-deleted', 1, 1, NULL, 1, 1, 1, 9007199254741004, '2026-12-26 06:48:13.458447');
INSERT INTO public.summary_wishlist_search_queries VALUES (6, 'crawl failed', 1, 1, NULL, 1, 3, 1, 9007199254741001, NULL);
INSERT INTO public.summary_wishlist_search_queries VALUES (7, 'retry requested', 1, 1, NULL, 1, 3, 1, 9007199254741002, NULL);
INSERT INTO public.summary_wishlist_search_queries VALUES (10, 'crawl succeeded', 1, 1, NULL, 1, 2, 1, 9007199254741005, NULL);
INSERT INTO public.summary_wishlist_search_queries VALUES (11, 'outcome unknown', 1, 1, NULL, 0, 0, 1, NULL, NULL);
INSERT INTO public.summary_wishlist_search_queries VALUES (12, 'new', 1, 1, NULL, 0, 0, 1, NULL, NULL);
INSERT INTO public.summary_wishlist_search_queries VALUES (2, 'edited again', 1, 1, 9, 1, 1, 1, 9007199254740998, NULL);
SELECT pg_catalog.setval('public.malls_id_seq', 1, false);
SELECT pg_catalog.setval('public.plg_sync_history_id_seq', 29, true);
SELECT pg_catalog.setval('public.summary_wishlist_categories_id_seq', 1, false);
SELECT pg_catalog.setval('public.summary_wishlist_product_reviews_id_seq', 1, false);
SELECT pg_catalog.setval('public.summary_wishlist_products_id_seq', 1, false);
SELECT pg_catalog.setval('public.summary_wishlist_search_queries_id_seq', 1, false);
ALTER TABLE ONLY public.malls
    ADD CONSTRAINT malls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.plg_sync_history
    ADD CONSTRAINT plg_sync_history_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.plg_sync_leases
    ADD CONSTRAINT plg_sync_leases_pkey PRIMARY KEY (data_type, operation);
ALTER TABLE ONLY public.plg_sync_pending
    ADD CONSTRAINT plg_sync_pending_pkey PRIMARY KEY (data_type, operation, turn, row_id);
ALTER TABLE ONLY public.plg_sync_progress
    ADD CONSTRAINT plg_sync_progress_pkey PRIMARY KEY (data_type, operation);
ALTER TABLE ONLY public.plg_sync_results
    ADD CONSTRAINT plg_sync_results_pkey PRIMARY KEY (data_type, config_id, failed, crawled_at);
ALTER TABLE ONLY public.plg_sync_rows_category_ranking_group
    ADD CONSTRAINT plg_sync_rows_category_ranking_group_pkey PRIMARY KEY (row_id);
ALTER TABLE ONLY public.plg_sync_rows_product
    ADD CONSTRAINT plg_sync_rows_product_pkey PRIMARY KEY (row_id);
ALTER TABLE ONLY public.plg_sync_rows_reviews
    ADD CONSTRAINT plg_sync_rows_reviews_pkey PRIMARY KEY (row_id);
ALTER TABLE ONLY public.plg_sync_rows_sq_ranking_group
    ADD CONSTRAINT plg_sync_rows_sq_ranking_group_pkey PRIMARY KEY (row_id);
ALTER TABLE ONLY public.plg_sync_types
    ADD CONSTRAINT plg_sync_types_pkey PRIMARY KEY (data_type);
ALTER TABLE ONLY public.plg_sync_version
    ADD CONSTRAINT plg_sync_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.summary_wishlist_categories
    ADD CONSTRAINT summary_wishlist_categories_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.summary_wishlist_product_reviews
    ADD CONSTRAINT summary_wishlist_product_review_summary_wishlist_product_id_key UNIQUE (summary_wishlist_product_id);
ALTER TABLE ONLY public.summary_wishlist_product_reviews
    ADD CONSTRAINT summary_wishlist_product_reviews_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.summary_wishlist_products
    ADD CONSTRAINT summary_wishlist_products_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.summary_wishlist_search_queries
    ADD CONSTRAINT summary_wishlist_search_queries_pkey PRIMARY KEY (id);
CREATE INDEX plg_sync_history_row ON public.plg_sync_history USING btree (data_type, row_id);
