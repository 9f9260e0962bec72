-- Tidepool for LuaJIT, through its FFI. A call that fails raises an error with the C API's message.
local ffi = require("ffi")
local C = require("tidepool.library")
local callbacks = require("tidepool.callbacks")
local values = require("tidepool.values")

local tidepool = { null = values.null, none = values.none, binary = values.binary }

local Database = {}
Database.__index = Database

local function check(db, fn, ...)
  local code, caught = callbacks.call(fn, ...)
  if caught then error(caught[1], 0) end
  if code ~= C.TIDEPOOL_OK then error(ffi.string(C.tidepool_failure_message(db.handle)), 0) end
end

local function call(db, fn, ...)
  if not db.handle then error("the database is closed; open it again", 0) end
  check(db, fn, db.handle, ...)
end

-- For a call whose last two arguments are a callback and its context, which it needs only until it returns.
local function visit(db, visitor, start)
  local context = callbacks.keep(visitor)
  local ok, why = pcall(start, context)
  callbacks.forget(context)
  if not ok then error(why, 0) end
end

-- For a callback that lasts until the database is closed.
local function keep(db, fn)
  db.contexts[#db.contexts + 1] = callbacks.keep(fn)
  return db.contexts[#db.contexts]
end

--- `options` has members of TidepoolOptions, such as `path`.
function tidepool.open(schema, options)
  local chosen, place = ffi.new("TidepoolOptions"), ffi.new("TidepoolDatabase*[1]")
  for name, value in pairs(options or {}) do chosen[name] = value end
  chosen.size = ffi.sizeof(chosen)
  local code = C.tidepool_open(schema, chosen, place)
  local handle = ffi.gc(place[0], C.tidepool_close)
  if code ~= C.TIDEPOOL_OK then error(ffi.string(C.tidepool_failure_message(handle)), 0) end
  return setmetatable({ handle = handle, statements = {}, contexts = {} }, Database)
end

--- The collector closes a database too, unless one of its own callbacks refers to it.
function Database:close()
  if not self.handle then return end
  C.tidepool_close(ffi.gc(self.handle, nil))
  for _, context in ipairs(self.contexts) do callbacks.forget(context) end
  self.handle, self.statements = nil, {}
end

for _, name in ipairs { "step", "pump", "execute", "flush", "backup", "save_world", "load_world", "erase_world",
                        "detach", "destroy", "unsubscribe" } do
  Database[name] = function(self, ...) call(self, C["tidepool_" .. name], ...) end
end

local function prepared(db, text)
  if not db.statements[text] then
    local options, place = ffi.new("TidepoolPrepareOptions"), ffi.new("TidepoolStatement*[1]")
    options.size, options.allow_writes, options.allow_systems = ffi.sizeof(options), true, 1
    call(db, C.tidepool_prepare, text, options, place)
    db.statements[text] = ffi.gc(place[0], C.tidepool_finalize)
  end
  return db.statements[text]
end

local value = ffi.new("TidepoolValue")

local function run(db, text, arguments)
  local statement = prepared(db, text)
  for _, scalar in ipairs(values.flatten(arguments)) do
    values.set(value, scalar[2], scalar[1])
    check(db, C.tidepool_bind, statement, scalar[1], value)
  end
  check(db, C.tidepool_run, statement)
  return statement
end

local function cell(db, statement, row, column)
  check(db, C.tidepool_get, statement, row, column, value)
  return values.get(value)
end

--- The rows of a pipeline, of SQL, or of a routine that is named. The text is trusted, and is planned only once.
--- A parameter that is left out keeps its last value.
function Database:query(text, arguments)
  local statement, rows = run(self, text, arguments), {}
  for row = 1, tonumber(C.tidepool_row_count(statement)) do
    rows[row] = {}
    for column = 0, tonumber(C.tidepool_column_count(statement)) - 1 do
      rows[row][ffi.string(C.tidepool_column_name(statement, column))] = cell(self, statement, row - 1, column)
    end
  end
  return rows
end

--- The same, for only the first value: the result of a command or a system, or a count.
function Database:call(text, arguments)
  local statement = run(self, text, arguments)
  if C.tidepool_row_count(statement) > 0 then return cell(self, statement, 0, 0) end
end

--- `rows` is { Table = fields, ... }.
function Database:spawn(rows)
  local entity = values.Handle()
  local array, count = values.rows(rows)
  call(self, C.tidepool_spawn, array, count, entity)
  return entity
end

local function row(name, fields) return (values.rows { [name] = fields or {} }) end

function Database:attach(entity, name, fields) call(self, C.tidepool_attach, entity, row(name, fields)) end
function Database:write(entity, name, fields) call(self, C.tidepool_write, entity, row(name, fields)) end
function Database:send(name, fields) call(self, C.tidepool_send, row(name, fields)) end

function Database:read(entity, name, column)
  call(self, C.tidepool_read, entity, name, column, value)
  return values.get(value)
end

--- read() and write() for a singleton.
function Database:get(name, column) return self:read(values.none, name, column) end
function Database:set(name, fields) self:write(values.none, name, fields) end

function Database:is_alive(entity, domain)
  local answer = ffi.new("bool[1]")
  call(self, C.tidepool_is_alive, entity, domain, answer)
  return answer[0]
end

--- The lasting handle of an entity that a system spawned.
function Database:resolve(provisional)
  local entity = values.Handle(provisional)
  call(self, C.tidepool_resolve, entity)
  return entity
end

--- A list of the events that can be read now.
function Database:events(name)
  local events = {}
  visit(self, function(row)
    events[#events + 1] = values.from_row(row)
    return true
  end, function(context) call(self, C.tidepool_each_event, name, callbacks.row, context) end)
  return events
end

local C_TYPES = { bool = "bool", sbyte = "int8_t", byte = "uint8_t", short = "int16_t", ushort = "uint16_t", int = "int32_t",
                  uint = "uint32_t", long = "int64_t", ulong = "uint64_t", float = "float", double = "double" }

--- Calls fn(entity, cell, ...) for each row, with a pointer into the table's own memory for each column, which
--- lasts until it returns. `columns` is as in { write = { "hp: int" }, read = { "at.x: float" } }, and those to
--- write come first.
function Database:each(name, columns, fn)
  local written, read = columns.write or {}, columns.read or {}
  local count, wanted, types, texts = #written + #read, ffi.new("TidepoolColumn[?]", #written + #read), {}, {}
  for i = 1, count do
    local text = written[i] or read[i - #written]
    local column, type = text:match("^(%S+): *(%w+)$")
    if not C_TYPES[type] then error(("`%s` is not a column and a number's type, as in `hp: int`"):format(text), 0) end
    wanted[i - 1].name, wanted[i - 1].type, texts[i] = column, type, { column, type }
    types[i] = ffi.typeof((i > #written and "const " or "") .. C_TYPES[type] .. "*")
  end
  local cells = { texts = texts }
  visit(self, function(chunk)
    local mask = ffi.cast("const uint8_t*", chunk.mask)
    for slot = 0, tonumber(chunk.size) - 1 do
      if bit.band(mask[bit.rshift(slot, 3)], bit.lshift(1, slot % 8)) ~= 0 then
        for i = 1, count do
          local column = chunk.columns[i - 1]
          cells[i] = ffi.cast(types[i], ffi.cast("char*", column.first) + slot * column.stride)
        end
        fn(values.Handle(chunk.first_id + slot, chunk.generations[slot]), unpack(cells, 1, count))
      end
    end
    return true
  end, function(context) call(self, C.tidepool_write_chunks, name, wanted, count, #written, callbacks.chunk, context) end)
end

local MODES = { read = C.TIDEPOOL_ACCESS_READ, write = C.TIDEPOOL_ACCESS_WRITE, send = C.TIDEPOOL_ACCESS_SEND,
                record = C.TIDEPOOL_ACCESS_RECORD }
local PHASES = { startup = C.TIDEPOOL_PHASE_STARTUP, frame_start = C.TIDEPOOL_PHASE_FRAME_START,
                 fixed_update = C.TIDEPOOL_PHASE_FIXED_UPDATE, update = C.TIDEPOOL_PHASE_UPDATE,
                 late_update = C.TIDEPOOL_PHASE_LATE_UPDATE, frame_end = C.TIDEPOOL_PHASE_FRAME_END }

local function refuse_option(what, given, allowed)
  error(("a system has no %s `%s`; use %s"):format(what, given, allowed), 0)
end

--- `options` has `name`, `phase`, `group`, `every`, the lists `before` and `after`, and the manifest as the lists
--- `read`, `write`, `send` and `record`, of names such as "Body" or "Body.at". `fn` gets a TidepoolTime, which
--- lasts until it returns.
function Database:add_system(options, fn)
  local system, lines = ffi.new("TidepoolSystem"), {}
  for key, given in pairs(options) do
    if MODES[key] then
      for _, name in ipairs(given) do lines[#lines + 1] = { MODES[key], name:match("^[^.]*"), name:match("%.(.*)") } end
    elseif key == "name" or key == "group" or key == "every" then
      system[key] = given
    elseif key ~= "phase" and key ~= "before" and key ~= "after" then
      refuse_option("option", key, "name, phase, group, every, before, after, read, write, send or record")
    end
  end
  local before, after = table.concat(options.before or {}, ","), table.concat(options.after or {}, ",")
  system.before, system.after = before, after
  local manifest = ffi.new("TidepoolAccess[?]", #lines)
  for i, line in ipairs(lines) do
    manifest[i - 1].mode, manifest[i - 1].table, manifest[i - 1].column = line[1], line[2], line[3]
  end
  system.size, system.manifest, system.manifest_count = ffi.sizeof(system), manifest, #lines
  system.phase = PHASES[options.phase or "update"] or
    refuse_option("phase", options.phase, "startup, frame_start, fixed_update, update, late_update or frame_end")
  call(self, C.tidepool_add_system, system, callbacks.system, keep(self, function(time)
    local ok, why = pcall(fn, time)
    return ok and C.TIDEPOOL_OK or C.tidepool_fail(self.handle, C.TIDEPOOL_EXCEPTION, tostring(why))
  end))
end
-- Compiled code would let the collector take the locals that only `system` points to.
jit.off(Database.add_system)

local NOTICES = { [0] = "attach", "detach", "replace", "enable", "disable", "change", "reset", "overflow" }

--- Calls fn(notice, entity) for a tracked table. It and subscribe() give a number for unsubscribe().
function Database:observe(name, fn)
  local number = ffi.new("uint32_t[1]")
  local context = keep(self, function(notice, entity) fn(NOTICES[tonumber(notice)], values.Handle(entity[0])) end)
  call(self, C.tidepool_observe, name, callbacks.notice, context, number)
  return number[0]
end

--- Calls fn(before, after) for each row of a view that changes. One that was added has no `before`.
function Database:subscribe(name, fn)
  local number = ffi.new("uint32_t[1]")
  local context = keep(self, function(before, after) fn(values.from_row(before), values.from_row(after)) end)
  call(self, C.tidepool_subscribe, name, callbacks.delta, context, number)
  return number[0]
end

--- An error in `fn` takes its persistent writes back.
function Database:transaction(fn)
  visit(self, function()
    fn()
    return C.TIDEPOOL_OK
  end, function(context) call(self, C.tidepool_transaction, callbacks.transaction, context) end)
end

function Database:snapshot()
  local place = ffi.new("TidepoolSnapshot*[1]")
  call(self, C.tidepool_snapshot, place)
  return ffi.gc(place[0], C.tidepool_free_snapshot)
end

function Database:restore(snapshot, keep_calls) call(self, C.tidepool_restore, snapshot, keep_calls or false) end

function Database:digest()
  local digest = ffi.new("uint64_t[1]")
  call(self, C.tidepool_digest, digest)
  return digest[0]
end

return tidepool
