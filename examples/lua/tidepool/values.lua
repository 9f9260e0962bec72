-- Turns Lua's values into the C API's, and back.
local ffi = require("ffi")
local C = require("tidepool.library")

local values = {}

--- Stands for null in what is given, since a table cannot hold nil. A null that is read is nil.
values.null = setmetatable({}, { __tostring = function() return "null" end })

--- Handles compare by value. As a key of a table, use tostring(handle).
values.Handle = ffi.metatype("TidepoolHandle", {
  __eq = function(a, b)
    return ffi.istype(values.Handle, a) and ffi.istype(values.Handle, b) and a.id == b.id and a.generation == b.generation
  end,
  __tostring = function(handle) return handle.id == 0 and "none" or handle.id .. ":" .. handle.generation end,
})
values.none = values.Handle()

local Binary = {}
--- Marks a string as the bytes of a `binary`, a guid or a list.
function values.binary(bytes) return setmetatable({ bytes = bytes }, Binary) end

-- Beyond this a Lua number no longer holds every integer, which then stays a 64-bit cdata.
local EXACT = 2 ^ 53

--- `into` may point into `value`, which the caller must keep for as long as it uses that.
function values.set(into, value, name)
  local sort = type(value)
  if value == values.null then
    into.kind = C.TIDEPOOL_NULL
  elseif sort == "boolean" then
    into.kind, into.integer = C.TIDEPOOL_BOOL, value and 1 or 0
  elseif sort == "number" and value % 1 == 0 and math.abs(value) <= EXACT or ffi.istype("int64_t", value) then
    into.kind, into.integer = C.TIDEPOOL_INTEGER, value
  elseif sort == "number" then
    into.kind, into.real = C.TIDEPOOL_DOUBLE, value
  elseif sort == "string" then
    into.kind, into.bytes, into.size = C.TIDEPOOL_TEXT, value, #value
  elseif getmetatable(value) == Binary then
    into.kind, into.bytes, into.size = C.TIDEPOOL_BINARY, value.bytes, #value.bytes
  elseif ffi.istype("uint64_t", value) then
    into.kind, into.integer = C.TIDEPOOL_UNSIGNED, value
  elseif ffi.istype(values.Handle, value) then
    into.kind, into.handle = C.TIDEPOOL_HANDLE, value
  else
    error(("`%s` is a %s, which no column holds"):format(name, sort), 0)
  end
end

--- An enum comes as its member's name.
function values.get(value)
  local kind = value.kind
  if kind == C.TIDEPOOL_NULL then return nil end
  if kind == C.TIDEPOOL_BOOL then return value.integer ~= 0 end
  if kind == C.TIDEPOOL_DOUBLE then return value.real end
  if kind == C.TIDEPOOL_HANDLE then return values.Handle(value.handle) end
  if value.bytes ~= nil then return ffi.string(value.bytes, value.size) end
  local integer = kind == C.TIDEPOOL_UNSIGNED and ffi.cast("uint64_t", value.integer) or value.integer
  return math.abs(tonumber(integer)) < EXACT and tonumber(integer) or integer
end

--- Lists the scalars of `fields` as { name, value }, so that { at = { x = 1 } } gives "at.x".
function values.flatten(fields, prefix, scalars)
  scalars = scalars or {}
  for key, value in pairs(fields or {}) do
    local name = tostring(key)
    if prefix then name = type(key) == "number" and ("%s[%d]"):format(prefix, key - 1) or prefix .. "." .. name end
    if type(value) == "table" and not getmetatable(value) then
      values.flatten(value, name, scalars)
    else
      scalars[#scalars + 1] = { name, value }
    end
  end
  return scalars
end

-- What each array of rows points into. The collector does not follow C pointers.
local anchors = setmetatable({}, { __mode = "k" })

--- An array of TidepoolRow and its length, from { Table = fields, ... }. It goes by name, because the order of
--- pairs() may differ between runs.
function values.rows(tables)
  local names = {}
  for name in pairs(tables) do names[#names + 1] = name end
  table.sort(names)
  local rows, kept = ffi.new("TidepoolRow[?]", #names), { names }
  for i, name in ipairs(names) do
    if type(tables[name]) ~= "table" then
      error(("`%s` is given no table of fields; write { Table = { column = value } }"):format(name), 0)
    end
    local scalars = values.flatten(tables[name])
    local fields = ffi.new("TidepoolField[?]", #scalars)
    for j, scalar in ipairs(scalars) do
      fields[j - 1].name = scalar[1]
      values.set(fields[j - 1].value, scalar[2], scalar[1])
    end
    rows[i - 1].table, rows[i - 1].fields, rows[i - 1].field_count = name, fields, #scalars
    kept[#kept + 1] = { scalars, fields }
  end
  anchors[rows] = kept
  return rows, #names
end

--- A table by column name, or nil for a null pointer.
function values.from_row(row)
  if row == nil then return nil end
  local fields = {}
  for i = 0, tonumber(row.field_count) - 1 do
    fields[ffi.string(row.fields[i].name)] = values.get(row.fields[i].value)
  end
  return fields
end

return values
