from Unit u | join Unit p on ref (u.parent) | match { p.health > 3 => { set { u.health += 1 } } _ => { delete u } };
from generate(9) i | insert Unit { hero = i % 2, at = Vec2 { x = sin(i), y = 1 } } | event Died { hero = i };
from Hero h | filter h.gold < 0 | set { h.gold = 0 };
