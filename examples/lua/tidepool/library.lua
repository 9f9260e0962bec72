-- Loads the shared library, with the declarations of tidepool/c.h.
local ffi = require("ffi")

local header = os.getenv("TIDEPOOL_HEADER") or "/usr/local/include/tidepool/c.h"
local file, why = io.open(header)
if not file then error(why .. "; set TIDEPOOL_HEADER to the path of tidepool/c.h", 0) end
local declarations = file:read("*a")
file:close()

-- The FFI has no preprocessor. All that the header has under an #if is for C++ or for the export macro.
ffi.cdef((declarations:gsub("\n#if.-\n#endif", ""):gsub("\n#[^\n]*", ""):gsub("TIDEPOOL_API", "")))

return ffi.load(os.getenv("TIDEPOOL_LIBRARY") or "tidepool-c")
