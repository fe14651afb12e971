from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_cycle_late_imports_included():
    graph = grimp.build_graph("reportgen", cache_dir=None, exclude_type_checking_imports=True)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules) > 100
