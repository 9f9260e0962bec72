from Unit u | join Cargo c (c.id == u.id) | left join Hero h (h.id == u.hero) | filter u.at.x between -9 and 9 && u.at.y between -9 and 9 | sort -u.health | take 2 | select { c.slots, c.label, n = h.name ?? "none" };
from Unit u | group u.hero (aggregate { n = count(), most = max(u.health) });
armies(1);
