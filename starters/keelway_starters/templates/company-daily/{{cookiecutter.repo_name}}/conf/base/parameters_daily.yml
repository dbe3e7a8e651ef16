# A flight is late if it leaves more than this many minutes behind its schedule.
late_after: 15
