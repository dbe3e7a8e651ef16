# The airports whose departures are reported on.
origins: [EWR, JFK, LGA]
