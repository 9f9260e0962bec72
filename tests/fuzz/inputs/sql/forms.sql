SELECT ntile(2) OVER (ORDER BY id), total(gold) OVER (ORDER BY id RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING) FROM Hero WHERE (id, gold) NOT IN (SELECT id, gold << 1 FROM (Hero JOIN Hero o USING (id, gold))) OR name COLLATE NOCASE LIKE 'a!%' ESCAPE '!';
UPDATE Hero SET (gold, name) = (o.gold, CAST(o.id / 2.0 AS TEXT)) FROM Hero o WHERE o.id = Hero.id RETURNING id;
