from keelway import Node, Pipeline

from .nodes import name_carriers, plot_delays, total_by_carrier


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                total_by_carrier,
                inputs="departures",
                outputs="carrier_totals",
                name="total_by_carrier",
            ),
            Node(
                name_carriers,
                inputs=["carrier_totals", "airlines"],
                outputs="carrier_delays",
                name="name_carriers",
            ),
            Node(
                plot_delays,
                inputs="carrier_delays",
                outputs="delay_chart",
                name="plot_delays",
            ),
        ]
    )
