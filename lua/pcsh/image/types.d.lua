---@meta
-- What `pcsh image` and a back end give each other.

---One stored image, under one of its names.
---@class pcsh.ImageEntry
---@field reference? string absent once its tag has moved on to a newer image
---@field digest string the manifest's, such as "sha256:..."
---@field size? integer unpacked bytes, those of shared layers included
---@field pulled? string the time, in UTC
---@field one_id? boolean whether it was unpacked without subordinate ids
---@field machines? string[] those that were made from it

---@class pcsh.ImagesRemoved
---@field removed string[] references, or digests for images without one
---@field freed? integer bytes, of layers
---@field leftovers? integer how many folders that earlier commands had left

---@class pcsh.Images
---@field pull fun(reference: string, context: pcsh.Context, timeout_ms?: integer):
---  pcsh.ImageEntry?, pcsh.Failure?
---@field list fun(): pcsh.ImageEntry[]?, pcsh.Failure?
---@field remove fun(reference: string): pcsh.ImagesRemoved?, pcsh.Failure?
---@field prune fun(): pcsh.ImagesRemoved?, pcsh.Failure? removes every image that nothing uses
