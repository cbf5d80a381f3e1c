-- Assertions on a finished process. A failure shows all that the process said.
local assert = require("luassert")
local cjson = require("cjson")

local expect = {}

local function report(result)
  local text = "exit status %d\nstdout: %s\nstderr: %s"
  return text:format(result.code, result.stdout:sub(-2000), result.stderr:sub(-2000))
end

function expect.exit(code, result)
  assert.equal(code, result.code, report(result))
  return result
end

-- Returns stdout.
function expect.success(result)
  return expect.exit(0, result).stdout
end

function expect.output(text, result)
  assert.equal(text, expect.success(result), report(result))
end

-- The command ran and failed by itself: pcsh neither refused it nor failed to find it.
function expect.failure(result)
  assert(result.code > 0 and result.code < 124, "expected the command to fail\n" .. report(result))
  return result
end

-- Each word is in the text, in any case. A list of words means any one of them.
function expect.mentions(text, ...)
  for _, wanted in ipairs({ ... }) do
    local choices, found = type(wanted) == "table" and wanted or { wanted }, false
    for _, word in ipairs(choices) do
      found = found or text:lower():find(word:lower(), 1, true) ~= nil
    end
    assert(found, ("expected %q in:\n%s"):format(table.concat(choices, " or "), text))
  end
end

function expect.omits(text, ...)
  assert(..., "no word to look for")
  for _, word in ipairs({ ... }) do
    assert(not text:find(word, 1, true), ("did not expect %q in:\n%s"):format(word, text))
  end
end

-- pcsh said no, in its own name, with these words.
function expect.refusal(result, ...)
  expect.exit(125, result)
  assert.equal("", result.stdout)
  assert.matches("^pcsh: ", result.stderr)
  expect.omits(result.stderr, "traceback")
  expect.mentions(result.stderr, ...)
  return result
end

function expect.one_line(text)
  assert.matches("^[^\n]+\n?$", text)
end

-- Returns the one JSON value on stdout.
function expect.json(result)
  assert(utf8.len(result.stdout), "the JSON is not valid UTF-8")
  local decoded, value = pcall(cjson.decode, result.stdout)
  assert(decoded, "stdout is not JSON\n" .. report(result))
  return value
end

-- The tool's answer is a failure, with this code if one is given. Returns its details.
function expect.tool_error(code, answer)
  assert.is_false(answer.ok, answer.text)
  assert.is_true(answer.details.isError)
  assert.is_string(answer.details.code)
  assert.equal(code or answer.details.code, answer.details.code, answer.text)
  return answer.details
end

-- The tool's answer is a success. Returns its details.
function expect.tool_ok(answer)
  assert.is_true(answer.ok, answer.text)
  assert.is_string(answer.text)
  assert.is_nil(answer.details.isError)
  return answer.details
end

return expect
