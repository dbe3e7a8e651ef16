# Each tenant is an airport, and gets a report on its own departures.
origins: ["${tenant:name}"]
