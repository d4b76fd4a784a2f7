-- Steps for the audit. A recount reads a whole hash in one call, so the audit asks for one only
-- where its own recomputation disagrees.

local function recount_user(user)
  local items, count, sum = users.all(user), 0, 0
  for i = 2, #items, 2 do
    local _, _, residual = unpack_fields(ENTRY, items[i])
    if residual ~= NONE then count, sum = count + 1, sum + residual end
  end
  local sequence, _, _, _, bias = unpack_fields(USER_TOTALS, users.get(user) or NO_USER)
  call('DEL', USER .. user .. '}')
  -- No real applied bias is NONE, so the sequence rises and every edge is sent again.
  local totals = change_user(
    user, pack(USER_TOTALS, sequence, #items / 2, count, sum, bias, NONE), 0, NONE, NONE)
  users.put_totals(user, totals)
  if totals then mark_dirty(user) end
end

local function recount_business(business)
  local items, star_sum, bias_sum, stars_of = businesses.all(business), 0, 0, { 0, 0, 0, 0, 0 }
  for i = 2, #items, 2 do
    local _, _, stars, bias = unpack_fields(EDGE, items[i])
    local bin = nearest(stars / 1000)
    star_sum, bias_sum, stars_of[bin] = star_sum + stars, bias_sum + bias, stars_of[bin] + 1
  end
  call('DEL', BUSINESS .. business .. '}')
  local totals = pack(BUSINESS_TOTALS, #items / 2, star_sum, bias_sum, NONE, NONE, unpack(stars_of))
  businesses.put_totals(business, change_business(business, totals, 0, 0, 0, 0))
end

local function offer_user(user)
  local _, _, _, _, bias = unpack_fields(USER_TOTALS, users.get(user) or NO_USER)
  place('harsh', user, 0, -bias)
  place('generous', user, 0, bias)
end

local function offer_business(business)
  local _, _, _, ranking, moved =
    unpack_fields(BUSINESS_TOTALS, businesses.get(business) or NO_BUSINESS)
  place('top', business, 0, ranking)
  place('moved', business, 0, moved)
end
