-- Checks the parts of tidepool.lua that the siege does not reach.
package.path = (arg[0]:match("^(.*[/\\])") or "./") .. "?.lua;" .. package.path
local tidepool = require("tidepool")

local function fails(piece, fn, ...)
  local ok, why = pcall(fn, ...)
  assert(not ok and tostring(why):find(piece, 1, true), ("wanted `%s`, and got `%s`"):format(piece, tostring(why)))
end

local schema = [[
  struct Vec { x: float; y: float }
  entity domain Thing { Box, Lid }
  ephemeral table Box(track: changes) {
    id: int @id; at: Vec; slots: int[2]; open: bool; note: string?; seal: binary; low: long; high: ulong; n: int
  }
  ephemeral table Lid { id: int @id }
  table Note { id: int @id; text: string }
]]
fails("schema:1:15", tidepool.open, "table T { id: itn @id }")
local db = tidepool.open(schema)

local box = db:spawn { Box = { at = { x = 1.5 }, slots = { 3, 4 }, open = true, note = "", seal = tidepool.binary("\0\255"),
                               low = -9007199254740993LL, high = 18446744073709551615ULL } }
local row = db:query("from Box")[1]
assert(row["at.x"] == 1.5 and row["slots[1]"] == 4 and row.open == true and row.note == "" and row.seal == "\0\255")
assert(row.low == -9007199254740993LL and row.high == 18446744073709551615ULL)
db:write(box, "Box", { note = tidepool.null, open = false })
assert(db:read(box, "Box", "note") == nil and db:read(box, "Box", "open") == false)
fails("cannot set Box.n", db.write, db, box, "Box", { n = 0.5 })
fails("`n` is a function", db.write, db, box, "Box", { n = print })
db:attach(box, "Lid")
db:detach(box, "Lid")
fails("has none", db.detach, db, box, "Lid")

fails("write { Table = ", db.spawn, db, { n = 1 })
fails("no option `reads`", db.add_system, db, { name = "typo", reads = { "Box" } }, print)
fails("no phase `updat`", db.add_system, db, { name = "typo", phase = "updat" }, print)

db:add_system({ name = "peek", after = { "count" }, read = { "Box.n" } }, function(time)
  assert(db:read(box, "Box", "n") == time.frame + 1)
end)
local made, broken, notices = nil, false, 0
db:add_system({ name = "count", write = { "Box.n" }, record = { "Thing" } }, function()
  if broken then db:read(box, "Box", "open") end
  db:each("Box", { write = { "n: int" } }, function(_, n) n[0] = n[0] + 1 end)
  made = db:spawn { Lid = {} }
  collectgarbage("step")
end)
local observer = db:observe("Box", function(notice, entity)
  if notice == "change" and entity == box then notices = notices + 1 end
end)
-- Enough for LuaJIT to compile the loop, which then must still let C call back.
for _ = 1, 500 do db:step() end
assert(db:read(box, "Box", "n") == 500 and notices >= 500 and db:is_alive(db:resolve(made), "Thing"))
db:unsubscribe(observer)
broken = true
fails("`count` did not declare that it reads Box.open", db.step, db)
broken = false
fails("boom", db.each, db, "Box", {}, function() error("boom") end)
fails("is `int`, not `float`", db.each, db, "Box", { read = { "n: float" } }, print)

local snapshot = db:snapshot()
db:destroy(box, "Thing")
fails("is gone", db.read, db, box, "Box", "n")
db:restore(snapshot)
assert(db:is_alive(box, "Thing"))

db:transaction(function() db:call("INSERT INTO Note (text) VALUES (@text)", { text = "kept" }) end)
fails("never mind", db.transaction, db, function()
  db:execute("DELETE FROM Note")
  error("never mind")
end)
assert(db:call("SELECT text FROM Note") == "kept")

db:close()
fails("is closed", db.step, db)
fails("is closed", db.query, db, "from Box")
tidepool.open(schema):query("from Box")
collectgarbage()
