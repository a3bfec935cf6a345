import dagster as dg

from kh_assets.naming import Naming


def curation_definitions(names: Naming) -> dg.Definitions:
    return dg.Definitions()
