-- Run one step over its messages.
--
-- ARGV[4]  MessagePack: for each partition that this call accounts for, the field of its offset
--          in the summary, the offset at which the call starts, and the one after it
--
-- Replies with MessagePack: { 'rule' } if the store's rule is not the caller's, { 'lost' } if the
-- store has not seen all that came before this call, or else
-- { 'done', biases, outbox, offsets before the call, edits before the call, work done }.

if whole and call('GET', prefix .. ':rule') ~= rule_text then return cmsgpack.pack({ 'rule' }) end

local spans, reached = cmsgpack.unpack(ARGV[4]), {}
for i, span in ipairs(spans) do
  reached[i] = tonumber(call('HGET', SUMMARY, span[1]) or 0)
  if reached[i] < span[2] then return cmsgpack.pack({ 'lost' }) end
end
local edits = tonumber(call('HGET', SUMMARY, 'edits') or 0)

local name, list, work = ARGV[3], cmsgpack.unpack(ARGV[2]), 0
if name == 'sweep' then
  work = sweep(list[1], list[2])
else
  local step, width = unpack(({
    put_review = { put_review, 9 }, check_review = { check_review, 9 },
    forget_places = { forget_places, 3 },
    put_entry = { put_entry, 8 }, drop_entry = { drop_entry, 3 },
    put_edge = { put_edge, 8 }, drop_edge = { drop_edge, 3 },
    swept = { swept, 3 },
    recount_user = { recount_user, 1 }, recount_business = { recount_business, 1 },
    offer_user = { offer_user, 1 }, offer_business = { offer_business, 1 },
  })[name])
  for i = 1, #list, width do step(unpack(list, i, i + width - 1)) end
end
write_summary()
for i, span in ipairs(spans) do
  if span[3] > reached[i] then call('HSET', SUMMARY, span[1], string.format('%d', span[3])) end
end

return cmsgpack.pack({ 'done', biases, outbox, reached, edits, work })
