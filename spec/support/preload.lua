-- busted unloads what each spec file required. These C modules must be opened only once: luv owns
-- the event loop and its handles.
require("luv")
require("cjson")
