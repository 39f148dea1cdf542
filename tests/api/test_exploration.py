import json
import re

import numpy as np
from lab import cells, file_lab


def drawn(response):
    assert response.status_code == 200, response.text
    assert "sandbox" in response.headers["content-security-policy"]
    return json.loads(re.search(r'id="document">(.*?)</script>', response.text)[1])


def test_the_labelled_scans_and_a_map_are_explored(tmp_path):
    with file_lab(tmp_path) as lab:
        assert "no scan has a known class" in lab.client.get("/v1/cohort/exploration").text
        y, x = np.divmod(np.arange(12.0), 4)
        (scan,) = lab.upload(cells("healthy", 12, x_um=x, y_um=y), sample="S1", label="healthy", patient="A")
        lab.upload(cells("high grade", 8), "b.csv", sample="S2", label="high grade", patient="B")
        lab.upload(cells("low grade", 5), "unlabelled.csv", sample="S3")

        cohort = drawn(lab.client.get("/v1/cohort/exploration", params={"clusters": 2}))
        labels, clusters = cohort["columns"][:2]
        assert (labels["levels"], labels["codes"]) == (["healthy", "high grade"], [0] * 12 + [1] * 8)
        assert clusters["codes"] == labels["codes"]
        (grid,) = drawn(lab.client.get(f"/v1/scans/{scan['id']}/exploration"))["maps"]
        assert grid["rows"] == np.arange(12).reshape(3, 4).tolist()
        for wrong in ({"colour_by": "nothing"}, {"ratio": "1003"}, {"ratio": "1/2"}, {"clusters": 25}):
            assert lab.status("cohort/exploration", **wrong) in (400, 422)
        assert lab.status("scans/99/exploration") == 404
