-- Lets C call Lua. An error must not unwind through the engine, so each is caught and raised again afterwards.
local ffi = require("ffi")
local C = require("tidepool.library")

local callbacks = {}

local functions, last_number = {}, 0
local caught = nil

--- Keeps `fn` until it is forgotten, and gives the `context` that stands for it.
function callbacks.keep(fn)
  last_number = last_number + 1
  functions[last_number] = fn
  return ffi.cast("void*", last_number)
end

local function number_of(context) return tonumber(ffi.cast("uintptr_t", context)) end
function callbacks.forget(context) functions[number_of(context)] = nil end

-- LuaJIT has few slots for callbacks, so there is one for each type, which finds its function by the context.
local function trampoline(c_type, after_error)
  return ffi.cast(c_type, function(context, ...)
    local ok, result = pcall(functions[number_of(context)], ...)
    if ok then return result end
    caught = caught or { result }
    return after_error
  end)
end

callbacks.chunk = trampoline("TidepoolChunkFunction", false)
callbacks.row = trampoline("TidepoolRowFunction", false)
callbacks.notice = trampoline("TidepoolNoticeFunction")
callbacks.delta = trampoline("TidepoolDeltaFunction")
callbacks.system = trampoline("TidepoolSystemFunction", C.TIDEPOOL_EXCEPTION)
callbacks.transaction = trampoline("TidepoolTransactionFunction", C.TIDEPOOL_EXCEPTION)

--- Calls a C function. It gives the result, and the first error of a callback in a list, if there was one.
function callbacks.call(fn, ...)
  local outer = caught
  caught = nil
  local result = fn(...)
  local inner = caught
  caught = outer
  return result, inner
end
-- LuaJIT aborts if a C function that compiled code has called calls back into Lua. The callbacks themselves are
-- still compiled.
jit.off(callbacks.call)

return callbacks
