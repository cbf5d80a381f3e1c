return {
  ["bwrap --unshare-all"] = function(reader, block)
    reader:follow(block)
  end,
}
