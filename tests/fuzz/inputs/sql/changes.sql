INSERT INTO Item (name, weight) SELECT name, gold FROM Hero;
UPDATE Unit SET health = health * 2, hero = 2 WHERE at.x > 0;
DELETE FROM Sale WHERE price IS NULL;
