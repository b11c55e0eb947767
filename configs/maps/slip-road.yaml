# A straight road with a slip road on to it, and later one off it.

nodes:  # number: [x in m, y in m, heading in degrees]
  0: [0, 0, 0]
  1: [2, -4, 30]
  2: [10, 0, 0]
  3: [20, 0, 0]
  4: [30, 0, 0]
  5: [28, -4, -30]

edges:  # one-way: [from, to] is straight; [from, to, radius in m] is a straight, an arc, a straight
  - [0, 2]
  - [1, 2, 3]
  - [2, 3]
  - [3, 4]
  - [3, 5, 3]
