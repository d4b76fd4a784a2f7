-- Steps for the audit. A recount reads a whole hash in one call, so the audit asks for one only
-- where its own recomputation disagrees.

local function recount_user(user)
  local key = USER_REVIEWS .. user
  local fields, stored = call('HGETALL', key), nil
  local reviews, count, sum = 0, 0, 0
  for i = 1, #fields, 2 do
    if fields[i] == TOTALS then
      stored = fields[i + 1]
    else
      local _, _, residual = unpack_fields(ENTRY, fields[i + 1])
      reviews = reviews + 1
      if residual ~= NONE then count, sum = count + 1, sum + residual end
    end
  end
  local sequence, _, _, _, bias = unpack_fields(USER_TOTALS, stored or NO_USER)
  call('DEL', USER .. user .. '}')
  -- No real applied bias is NONE, so the sequence rises and every edge is written again.
  local totals = change_user(
    user, pack(USER_TOTALS, sequence, reviews, count, sum, bias, NONE), 0, NONE, NONE)
  if totals then
    call('HSET', key, TOTALS, totals)
    mark_dirty(user)
  else
    call('DEL', key)
  end
end

local function recount_business(business)
  local key = EDGES .. business
  local fields = call('HGETALL', key)
  local count, star_sum, bias_sum, stars_of = 0, 0, 0, { 0, 0, 0, 0, 0 }
  for i = 1, #fields, 2 do
    if fields[i] ~= TOTALS then
      local _, _, stars, bias = unpack_fields(EDGE, fields[i + 1])
      local bin = nearest(stars / 1000)
      count, star_sum, bias_sum = count + 1, star_sum + stars, bias_sum + bias
      stars_of[bin] = stars_of[bin] + 1
    end
  end
  call('DEL', BUSINESS .. business .. '}')
  local totals = change_business(business,
    pack(BUSINESS_TOTALS, count, star_sum, bias_sum, NONE, NONE, unpack(stars_of)), 0, 0, 0, 0)
  if totals then call('HSET', key, TOTALS, totals) else call('DEL', key) end
end

local function offer_user(user)
  local _, _, _, _, bias =
    unpack_fields(USER_TOTALS, call('HGET', USER_REVIEWS .. user, TOTALS) or NO_USER)
  place('harsh', user, 0, -bias)
  place('generous', user, 0, bias)
end

local function offer_business(business)
  local _, _, _, ranking, moved =
    unpack_fields(BUSINESS_TOTALS, call('HGET', EDGES .. business, TOTALS) or NO_BUSINESS)
  place('top', business, 0, ranking)
  place('moved', business, 0, moved)
end
