def name_carriers(totals: pd.DataFrame, airlines: pd.DataFrame) -> pd.DataFrame:
    if unknown := sorted(set(totals["carrier"]) - set(airlines["carrier"])):
        raise ValueError(f"'airlines' lacks the carriers {unknown}. Add them, or correct the feed.")
    named = totals.merge(airlines, on="carrier")
    return named[["carrier", "name", "flights", "cancelled", "mean_arr_delay"]].round(2)


def plot_delays(delays: pd.DataFrame) -> Figure:
    ranked = delays.dropna(subset="mean_arr_delay").sort_values("mean_arr_delay")
    # A Figure made without pyplot needs no display, and is safe in threads.
    figure = Figure(figsize=(8, 5))
    figure.subplots_adjust(left=0.3, right=0.97, top=0.97)
    axes = figure.subplots()
    rows = range(len(ranked))
    axes.barh(rows, ranked["mean_arr_delay"])
    # Matplotlib would otherwise take the text between two dollar signs for a formula.
    axes.set_yticks(rows, ranked["name"], parse_math=False)
    axes.set_xlabel("Mean arrival delay (minutes)")
    return figure
