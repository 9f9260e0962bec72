-- A small siege, scripted in LuaJIT: raiders march on a keep, and its archer shoots the nearest.
--
--   TIDEPOOL_LIBRARY=build/src/c/library/libtidepool-c.so TIDEPOOL_HEADER=include/tidepool/c.h \
--     luajit examples/lua/siege.lua siege.db
local folder = arg[0]:match("^(.*[/\\])") or "./"
package.path = folder .. "?.lua;" .. package.path
local tidepool = require("tidepool")

local save = arg[1] or error("give the path of a save, such as siege.db", 0)
local schema = assert(io.open(folder .. "siege.tide")):read("*a")
local BOUNTY = { Goblin = 2, Ogre = 25 }

local function add_rules(db)
  db:add_system({ name = "raid", every = 8, record = { "Creature" } }, function(time)
    local speed = 2 + tonumber(time.frame) / 8 % 3
    db:spawn { Raider = { breed = "Goblin", health = 3 }, Body = { distance = 10, speed = speed } }
  end)

  db:add_system({ name = "shoot", every = 2, read = { "Body.distance" }, write = { "Raider" }, send = { "Slain" },
                  record = { "Creature" } }, function()
    local target, nearest = nil, 6
    db:each("Body", { read = { "distance: float" } }, function(raider, distance)
      if distance[0] > 0 and distance[0] < nearest then target, nearest = raider, distance[0] end
    end)
    if not target then return end
    local health = db:read(target, "Raider", "health") - 1
    db:write(target, "Raider", { health = health })
    if health > 0 then return end
    db:send("Slain", { breed = db:read(target, "Raider", "breed") })
    db:destroy(target, "Creature")
  end)

  db:add_system({ name = "tally", phase = "late_update", read = { "Slain", "Breach" }, write = { "Keep" },
                  record = { "Creature" } }, function()
    for _, slain in ipairs(db:events("Slain")) do
      db:set("Keep", { gold = db:get("Keep", "gold") + BOUNTY[slain.breed] })
    end
    for _, breach in ipairs(db:events("Breach")) do
      db:set("Keep", { wall = db:get("Keep", "wall") - 1 })
      db:destroy(breach.raider, "Creature")
    end
  end)
end

local function open()
  local db = tidepool.open(schema, { path = save, fixed_step = 0.125 })
  add_rules(db)
  return db
end

local function play(db, frames)
  for _ = 1, frames do db:step() end
end

local function report(db, when)
  local keep = db:query("SELECT wall, gold FROM Keep")[1]
  local near = db:call("SELECT count(*) FROM Body WHERE distance < @range", { range = 8 })
  print(("%s: wall %d, gold %d, raiders near %d."):format(when, keep.wall, keep.gold, near))
end

local db = open()
local ogre = db:call("summon_ogre", { health = 20 })
db:observe("Raider", function(notice, raider)
  if notice == "detach" and raider == ogre then print("The ogre is gone.") end
end)
play(db, 80)
report(db, "Dusk")
db:save_world("dusk")
play(db, 160)
report(db, "Dawn")
local dawn = db:digest()
db:close()

db = open()
db:load_world("dusk")
report(db, "Loaded")
print(("The ogre is back, with %d health."):format(db:read(ogre, "Raider", "health")))
play(db, 160)
print(db:digest() == dawn and "The night went the same way again." or "The night went another way.")

db:subscribe("Best", function(_, best) print(("%s holds the record, with %d gold."):format(best.player, best.gold)) end)
db:call("record", { player = "Ann", gold = db:get("Keep", "gold") })
db:close()
