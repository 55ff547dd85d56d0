-- Two years of a busy server, made up: 50 repositories of 100 modules each, the first of which has
-- a fifth of all reviews. A pull request has two reviews. It runs on SQLite and PostgreSQL alike.

CREATE TEMPORARY TABLE made AS
WITH RECURSIVE count_up (i) AS (
    SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM count_up WHERE i < {reviews}
)
SELECT i, (i + 1) / 2 AS number, {now} - ({reviews} - i) * 63072000000 / {reviews} AS at,
    'git.test/acme/repo-' || CASE WHEN (i + 1) / 2 % 5 = 1 THEN 0 ELSE (i + 1) / 10 % 50 END AS repo,
    '0123456789abcdef0123456789abcdef' || (10000000 + i) AS head
FROM count_up;

CREATE TEMPORARY TABLE five AS
SELECT 0 AS k UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4;

INSERT INTO reviews (at, card_id, repo, number, head, merge_base, verdict, shadow, summary, report, waited)
SELECT at, i * 4 - 2, repo, number, head, 'base',
    CASE WHEN i % 47 = 0 THEN 'incomplete' WHEN i % 3 = 0 THEN 'blocked' ELSE 'comments' END,
    0, 'It has 1 blocker and 3 warnings.', '{report}',
    CASE WHEN i % 2 = 1 THEN 5000 + (i * 7919 % 997) * (i * 104729 % 1009) END
FROM made ORDER BY i;

INSERT INTO findings (at, outcome_at, review_id, repo, number, fingerprint, path, line, category,
    severity, title, withheld, outcome, module, kind)
SELECT at, at, i, repo, number, CASE WHEN k < 4 THEN i || '-' || k END,
    'src/part-' || (r % 100) || '/file-' || (r % 7) || '.py', r % 400 + 1,
    CASE r / 100 % 9 WHEN 0 THEN 'security' WHEN 1 THEN 'performance' WHEN 2 THEN 'maintainability'
        WHEN 3 THEN 'style' ELSE 'logic' END,
    CASE r / 900 % 6 WHEN 0 THEN 'blocker' WHEN 1 THEN 'suggestion' ELSE 'warning' END,
    'A made-up finding with a title of the usual length',
    CASE WHEN k = 4 THEN 'refuted' END,
    CASE WHEN k = 4 THEN 'withheld' ELSE CASE r / 5400 % 11 WHEN 0 THEN 'dismissed' WHEN 1 THEN 'open'
        WHEN 2 THEN 'merged_open' WHEN 3 THEN 'false_alarm' ELSE 'fixed' END END,
    CASE WHEN k < 4 THEN 'src/part-' || (r % 100) END,
    CASE WHEN k = 4 THEN NULL WHEN r / 59400 % 40 < 12 THEN 'Other' ELSE 'kind-' || (r / 59400 % 40) END
FROM (SELECT made.*, k, (i * 5 + k) * (i * 5 + k) * 48271 % 2147483647 AS r FROM made, five) AS mixed
ORDER BY i, k;

INSERT INTO model_usage (at, card_id, repo, number, role, model, calls, input_tokens, output_tokens, cost)
SELECT at, i * 4 - 2, repo, number, CASE k WHEN 2 THEN 'verifier' ELSE 'reviewer' END, 'made-up', 1,
    4000 + i * 31 % 9000, 300 + i % 900, 0.004
FROM made, five WHERE k < 3 ORDER BY i, k;

-- The newest few hundred are still on the board.
INSERT INTO cards (key, kind, state, repo, number, head, merge_base, posts, runs, created_at, updated_at,
    archived_at, payload)
SELECT repo || '#' || number || CASE WHEN kind = 'root' THEN '' ELSE ':' || kind || ':' || head END, kind,
    CASE WHEN i <= {reviews} - 300 OR kind = 'root' THEN 'done' WHEN kind = 'approve' THEN 'blocked'
        WHEN (i + k) % 9 = 0 THEN 'failed' ELSE 'done' END,
    repo, number, head, 'base', 0, 1, at, at, CASE WHEN i <= {reviews} - 300 THEN at END, 'null'
FROM (
    SELECT made.*, k, CASE k WHEN 1 THEN 'review' WHEN 2 THEN 'verify' WHEN 3 THEN 'comment'
        ELSE CASE i % 2 WHEN 1 THEN 'root' ELSE 'approve' END END AS kind
    FROM made, five WHERE k < 4
) AS kinds ORDER BY i, k;

INSERT INTO audit (at, actor, action, card_id, repo, number, to_state, note)
SELECT created_at, 'node-' || (id % 3), CASE k WHEN 0 THEN 'create' WHEN 1 THEN 'claim' ELSE 'finish' END,
    id, repo, number, CASE k WHEN 0 THEN 'ready' WHEN 1 THEN 'running' ELSE 'done' END,
    CASE k WHEN 2 THEN 'reviewed' END
FROM cards, five WHERE k < 3 AND kind <> 'root' ORDER BY id, k;

INSERT INTO posts (at, card_id, repo, number, kind, detail)
SELECT at, i * 4, repo, number, 'summary', '{}' FROM made ORDER BY i;

INSERT INTO deliveries (key, forge, host, event, subject, state, runs, received_at, note)
SELECT 'github:' || i || '-' || k, 'github', 'git.test', 'pull_request', repo || '#' || number,
    CASE k WHEN 0 THEN 'accepted' ELSE 'ignored' END, 1, at, 'the head is ' || head
FROM made, five WHERE k < 2 ORDER BY i, k;

INSERT INTO repositories (repo, seen_at) SELECT repo, MAX(at) FROM made GROUP BY repo;

INSERT INTO pull_details (repo, number, title, author, url, status)
SELECT repo, number, 'A made-up change', 'author', 'https://' || repo, 'open' FROM made WHERE i % 2 = 1;

INSERT INTO prompts (hash, used_at, text) VALUES ('', {now}, 'Review this.');
INSERT INTO exchanges (at, repo, number, role, model, took, input_tokens, output_tokens, tools, prompt_hash, detail)
SELECT {now}, repo, number, 'reviewer', 'made-up', 9000, 5000, 400, '', '', '{"sent": [], "received": []}'
FROM made WHERE i > {reviews} - 200 ORDER BY i;

INSERT INTO samples (at, repo, number, role, model, text)
SELECT at, repo, number, 'reviewer', 'made-up', 'This is not JSON.' FROM made WHERE i <= 100 ORDER BY i;

INSERT INTO trials (at, operator, kind, subject, state, alive_until, result)
SELECT at, 'admin', 'preview', repo || '#' || number, 'passed', at, '{"report": {report}}'
FROM made WHERE i <= 50 ORDER BY i;
INSERT INTO trials (at, operator, kind, subject, state, alive_until, result)
VALUES ({now}, 'admin', 'rules', 'a diff', 'failed', {now}, '{"error": "It is made up."}'),
    ({now}, 'admin', 'translation', 'A sentence.', 'failed', {now}, '{"error": "It is made up."}');

INSERT INTO lessons (at, repo, number, fingerprint, state, source, teacher, category, path, title, reason, code)
SELECT at, repo, number, 'lesson-' || i, 'learned', 'fix', 'maintainer', 'logic', 'src/file.py', 'A title', 'A reason', 'code'
FROM made WHERE i <= 2000 ORDER BY i;
