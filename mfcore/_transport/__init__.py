"""The solvers behind `mfcore.wasserstein`. Nothing here is public.

Throughout, n sources `x` with masses `a` are moved to m targets `y` with masses `b`. An edge
(i, j) joins source i to target j, and a plan says how much flows along each edge. Potentials
(u, v) are feasible if no edge has a negative reduced cost, cost[i, j] - u[i] - v[j]. Then
a.u + b.v is a lower bound on the cost of every plan. To *price* the edges is to compute their
reduced costs, and those that are negative show which edges the plan is missing.

Read the modules in this order.

=============  ================================================================================
`certify`      An answer in two or more dimensions, with bounds that prove it
`potentials`   A quicker answer, with a test function in place of the proof
`line`         One dimension, where the answer is a formula
`columns`      Solving on a few edges, and adding those that are missing
`seeds`        Guessing the first edges
`pricing`      Finding the missing ones
`pot`          The simplex method on given edges
`ground`       The costs
`duals`        Potentials with more digits than a float has
`exact`        Masses as integers
=============  ================================================================================
"""
