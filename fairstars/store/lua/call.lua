-- The files of this folder are joined into one script: call, shelf, summary, business, user,
-- review, sweep, repair, run. docs/architecture.md describes the keys that they share.
--
-- KEYS[1]  the shard's summary hash; every other key of a call is in the same shard
-- ARGV[1]  MessagePack: key prefix, shard tag, whether the shard holds everything, the rule's
--          stored text, generation, k, fewest reviews, m, prior in thousandths
-- ARGV[2]  MessagePack: a flat list of messages for the step that run.lua picks
-- ARGV[3]  the step's name; further arguments are the step's own
--
-- Stars, residuals and biases are whole thousandths. Python has checked all input.

local call, pack, unpack_fields, char = redis.call, struct.pack, struct.unpack, string.char

local prefix, shard, whole, rule_text, generation, k, min_reviews, m, prior =
  unpack(cmsgpack.unpack(ARGV[1]))

local NONE = 32767 -- in place of a residual or a bias

local tag = '{' .. shard .. '}'
local USER, BUSINESS = prefix .. ':user:{', prefix .. ':business:{'
local DIRTY = prefix .. ':dirty:' .. tag

-- Revisions and sequence numbers start from the clock, so that they still rise after a failover
-- has lost the latest ones.
local clock = call('TIME')
local now_us = clock[1] * 1000000 + clock[2]
local now_ms = (now_us - now_us % 1000) / 1000

local function nearest(x)
  x = x + 0.5
  return x - x % 1
end

-- 4125 becomes '4.125', several times faster than through string.format.
local function decimal(thousandths)
  if thousandths < 0 then return '-' .. decimal(-thousandths) end
  local units, tens, hundreds = thousandths % 10, thousandths % 100, thousandths % 1000
  return char(48 + (thousandths - hundreds) / 1000, 46,
    48 + (hundreds - tens) / 100, 48 + (tens - units) / 10, 48 + units)
end

-- On a Cluster the next step is in another shard, so its message goes back to the caller.
local outbox = {}
local function via(name, step)
  if whole then return step end
  return function(...) outbox[#outbox + 1] = { name, ... } end
end

-- On a Cluster a message can arrive after the one that removed its review. On one server the
-- steps are atomic together, and no such note is needed.
local REMOVED = prefix .. ':removed:' .. tag
local function removed_since(side, id, revision)
  return tonumber(call('HGET', REMOVED, side .. id) or 0) > revision
end
local function note_removal(side, id, revision)
  if not whole and not removed_since(side, id, revision) then
    call('HSET', REMOVED, side .. id, string.format('%d', revision))
  end
end
