-- A project's pcsh.lua: runs ./test.sh on several images, side by side.
--
--   pcsh do matrix
--   pcsh do matrix --jobs 1 node:24 oci:./build/image

local pcsh = require("pcsh")

local IMAGES = { "node:20", "node:22" }

pcsh.recipe("matrix", {
  help = "Run the tests on each image",
  arguments = {
    { name = "image", optional = true, repeatable = true, help = "in place of the usual ones" },
  },
  flags = { { name = "jobs", value = "N", default = "2", help = "how many run at once" } },
  run = function(args)
    local images = #args.image > 0 and args.image or IMAGES
    local results = pcsh.map(images, function(image)
      return pcsh.run({
        image = image,
        command = { "sh", "./test.sh" },
        workdir = pcsh.project(),
        stream = image,
      })
    end, { jobs = tonumber(args.jobs) })

    local passed = true
    for index, result in ipairs(results) do
      print(("%s %s"):format(result.ok and "pass" or "FAIL", images[index]))
      passed = passed and result.ok
    end
    return passed
  end,
})
