"""The partition command and its files."""

import json

import pytest


@pytest.fixture(autouse=True)
def triangles(folder):
    (folder / "two.csv").write_text("src,dst\na,b\nb,c\nc,a\nx,y\ny,z\nz,x\nc,x\n")


def test_a_table_and_one_part_per_line(sesqui_command, folder):
    header, *rows = sesqui_command("partition two.csv --parts 2 --imbalance 3% --memory 0").stdout.split()
    assert header == "id,part"
    assert "".join(rows) in ("a,0b,0c,0x,1y,1z,1", "a,1b,1c,1x,0y,0z,0")
    said = sesqui_command("partition two.csv --parts 2 -o two.part.2 --stats stats.json --verify").stderr
    assert (folder / "two.part.2").read_text() == "".join(f"{row[-1]}\n" for row in rows)
    assert "cut edges: 1; communication volume: 2; balance of vertices: 1; halo of each part: 1, 1" in said
    assert json.loads((folder / "stats.json").read_text())["cut"] == 1 / 7


def test_weights_come_from_the_vertices(sesqui_command, folder):
    (folder / "sizes.csv").write_text("id,size\na,5\nb,1\nc,1\nx,1\ny,1\nz,1\n")
    rows = sesqui_command("partition two.csv --parts 2 --vertices sizes.csv --balance size --verify").stdout.split()
    assert "".join(row[-1] for row in rows[1:]) in ("011111", "100000")
    said = sesqui_command("partition two.csv --parts 3 --vertex-weights sizes.csv --balance size").stderr
    assert "could not be packed within an imbalance of 0.03" in said


def test_refusals(sesqui_command):
    assert "like 0.03, or 3%" in sesqui_command("partition two.csv --parts 2 --imbalance some", 2).stderr
    assert "300% above the mean" in sesqui_command("partition two.csv --parts 2 --imbalance 3", 2).stderr
    assert "a file that holds a partition" in sesqui_command("pagerank two.csv --placement absent.csv", 2).stderr


def test_one_part_per_line_leaves_out_the_columns_of_an_id(sesqui_command, folder):
    rows = sesqui_command("partition edges.csv --bipartite --parts 2").stdout.split()[1:]
    sesqui_command("partition edges.csv --bipartite --parts 2 -o edges.part")
    assert (folder / "edges.part").read_text().split() == [row.split(",")[1] for row in rows]


@pytest.mark.parametrize(("ids", "warns"), [("0 1 2", False), ("1 2 3", False), ("0 1 3", True), ("a b c", True)])
def test_lines_that_are_not_the_vertices_of_their_number_get_a_warning(sesqui_command, folder, ids, warns):
    (folder / "path.csv").write_text("src,dst\n{0},{1}\n{1},{2}\n".format(*ids.split()))
    assert ("not for vertex i" in sesqui_command("partition path.csv --parts 2 -o path.part.2").stderr) == warns
