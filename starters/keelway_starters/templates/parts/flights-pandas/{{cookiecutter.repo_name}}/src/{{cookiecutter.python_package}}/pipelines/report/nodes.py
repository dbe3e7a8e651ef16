import pandas as pd
from matplotlib.figure import Figure


def total_by_carrier(departures: pd.DataFrame) -> pd.DataFrame:
    return departures.groupby("carrier", as_index=False).agg(
        flights=("cancelled", "size"),
        cancelled=("cancelled", "sum"),
        mean_arr_delay=("arr_delay", "mean"),
    )


{% include "report_nodes.py" -%}
