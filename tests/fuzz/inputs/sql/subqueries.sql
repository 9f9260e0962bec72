WITH rich AS (SELECT id, gold FROM Hero WHERE gold BETWEEN 1 AND 9)
SELECT DISTINCT (SELECT max(health) FROM Unit WHERE hero = r.id), CASE WHEN gold IN (1, 5) THEN 'a' || 'b' ELSE NULL END
FROM rich r WHERE EXISTS (SELECT 1 FROM Sale s WHERE s.hero = r.id) OR id NOT IN (SELECT mentor FROM Hero);
