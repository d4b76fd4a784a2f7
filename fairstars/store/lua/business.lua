-- The business step. An edge is one review's absolute contribution to its business; only a newer
-- edge replaces it, so retries and late writers are harmless.
--
-- totals  count, star sum, bias sum, two board scores, five star counts
-- item    revision, author's sequence, stars, bias, helpfulness, author

local EDGE, BUSINESS_TOTALS = '>I6I7HhH', '>I4I6i6HHI4I4I4I4I4'
local NO_BUSINESS = pack(BUSINESS_TOTALS, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
local businesses = new_shelf(prefix .. ':e:' .. tag, #NO_BUSINESS)

-- Rule.rating in fairstars/ratings.py is the reference.
local function show_rating(business, count, star_sum, bias_sum, only_bias_changed)
  local adjusted = (star_sum - bias_sum) / count
  adjusted = adjusted < 1000 and 1000 or adjusted > 5000 and 5000 or adjusted
  local ranking = nearest((count * adjusted + m * prior) / (count + m))
  local raw = nearest(star_sum / count)
  adjusted = nearest(adjusted)
  local key = BUSINESS .. business .. '}'
  if only_bias_changed then
    call('HSET', key, 'adjusted', decimal(adjusted), 'ranking', decimal(ranking))
  else
    call('HSET', key, 'count', count,
      'raw', decimal(raw), 'adjusted', decimal(adjusted), 'ranking', decimal(ranking))
  end
  return ranking, adjusted > raw and adjusted - raw or raw - adjusted
end

local bins = { 0, 0, 0, 0, 0 }

-- Take one edge's stars and bias out of the totals and put another's in; 0 stars is no edge.
-- Returns the new totals, or nil once the business has no review.
local function change_business(business, totals, old_stars, old_bias, stars, bias)
  local count, star_sum, bias_sum, old_ranking, old_moved
  count, star_sum, bias_sum, old_ranking, old_moved, bins[1], bins[2], bins[3], bins[4], bins[5] =
    unpack_fields(BUSINESS_TOTALS, totals or NO_BUSINESS)
  if old_stars ~= stars then
    if old_stars > 0 then
      local bin = nearest(old_stars / 1000)
      count, bins[bin] = count - 1, bins[bin] - 1
    end
    if stars > 0 then
      local bin = nearest(stars / 1000)
      count, bins[bin] = count + 1, bins[bin] + 1
    end
    if old_stars == 0 or stars == 0 then tally('reviews', stars > 0 and 1 or -1) end
  end
  star_sum, bias_sum = star_sum + stars - old_stars, bias_sum + bias - old_bias

  local ranking, moved, packed = 0, 0, nil
  if count > 0 then
    local only_bias_changed = stars == old_stars and bias ~= old_bias
    ranking, moved = show_rating(business, count, star_sum, bias_sum, only_bias_changed)
    packed = pack(BUSINESS_TOTALS, count, star_sum, bias_sum, ranking, moved,
      bins[1], bins[2], bins[3], bins[4], bins[5])
    if not totals then tally('businesses', 1) end
  else
    call('DEL', BUSINESS .. business .. '}')
    if totals then tally('businesses', -1) end
  end
  place('top', business, old_ranking, ranking)
  place('moved', business, old_moved, moved)
  return packed
end

local function put_edge(business, id, revision, sequence, stars, bias, helpfulness, user)
  local totals, old = businesses.item(business, id)
  local old_stars, old_bias = 0, 0
  if old then
    local old_revision, old_sequence
    old_revision, old_sequence, old_stars, old_bias = unpack_fields(EDGE, old)
    if revision < old_revision then return end
    -- A late writer exists only on a Cluster, so one server need not note an idle sequence.
    if revision == old_revision and (sequence <= old_sequence or whole and bias == old_bias) then
      return
    end
  elseif not whole and removed_since('e', id, revision) then
    return
  end
  businesses.put(business, change_business(business, totals, old_stars, old_bias, stars, bias),
    id, old, pack(EDGE, revision, sequence, stars, bias, helpfulness) .. user)
end

local function drop_edge(business, id, revision)
  note_removal('e', id, revision)
  local totals, old = businesses.item(business, id)
  if not old then return end
  local old_revision, _, stars, bias = unpack_fields(EDGE, old)
  if old_revision >= revision then return end
  businesses.put(business, change_business(business, totals, stars, bias, 0, 0), id, old, nil)
end

local send_edge, send_drop_edge = via('put_edge', put_edge), via('drop_edge', drop_edge)
