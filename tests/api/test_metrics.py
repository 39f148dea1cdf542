from lab import cells, file_lab
from prometheus_client.parser import text_string_to_metric_families
from rig import client_of, rest_scan, serving, sim_station, station_settings

from ramanlive.station.station import Station


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics_count_diagnoses_and_follow_the_bench(tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        rest_scan(client, sample="secret", count=3)
        station.devices.simulator.place("glass")
        rest_scan(client, sample="secret", count=2)
        values = scrape(client)
        assert values["ramanlive_diagnoses_total", "classified"] == 3
        assert values["ramanlive_diagnoses_total", "refused"] == 2
        assert values["ramanlive_refusals_total", "substrate_only"] == 2
        assert values["ramanlive_device_connected", "stage"] == values["ramanlive_calibration_valid",] == 1
        assert values["ramanlive_laser_armed",] == 1
        client.post("/v1/stop")
        assert scrape(client)["ramanlive_laser_armed",] == 0
        assert not {"secret", "high grade"} & {part for key in values for part in key}
        with client_of(client.base_url, token=None) as stranger:
            assert stranger.get("/metrics").status_code == 401


def test_a_station_without_devices_leaves_their_gauges_out(tmp_path):
    with Station(station_settings(tmp_path)) as station, serving(station) as client:
        values = scrape(client)
    assert values["ramanlive_diagnoses_total", "refused"] == 0
    assert not [name for name, *_ in values if "laser" in name or "calibration" in name]


def test_a_retry_is_counted_once(tmp_path):
    with file_lab(tmp_path) as lab:
        spectra = cells("healthy", 3)
        assert lab.classify(spectra, "once").json() == lab.classify(spectra, "once").json()
        assert lab.classify(spectra, "once", refused=["saturated"] * 3).status_code == 422
        assert scrape(lab.client)["ramanlive_diagnoses_total", "classified"] == 3
