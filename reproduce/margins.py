"""The smallest effects that matter. They are fixed before the runs, so that no result can choose them."""

# As a share of a test loss: few users would change their practice for less.
LOSS = 0.01
# The same 1%, of the way from chance to a perfect ranking.
AUC = 0.005
# In basis points: 2% a year, the usual fee of an actively managed hedge fund.
YEARLY_RETURN = 200
DAILY_RETURN = YEARLY_RETURN / 252
HOURLY_RETURN = YEARLY_RETURN / (260 * 24)  # forex trades around the clock on weekdays
