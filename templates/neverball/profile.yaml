# Neverball 1.6, a free game for the desktop. Geometry and colours only: `balloma-agent calibrate`
# takes the pictures named here from your own window. docs/devices/desktop.md says how to start the game.
version: 1
window: Neverball
rate_hz: 5

screens:
  playing:
    shows: [timer]
    key: r
  intro:
    template:
      image: intro.png
      box: {anchor: centre, edges: [-0.35, -0.26, 0.35, -0.11]}
      reach: [0.06, 0.12] # the title stands higher above a longer message
      ink: ["#ff0000", "#ffff00"]
    key: enter
  fail: # Fall-out!
    template:
      image: fail.png
      box: {anchor: centre, edges: [-0.36, -0.14, 0.36, 0.01]}
      ink: ["#873c3c", "#ff0000"]
    key: r
  time_up:
    counts_as: fail
    template:
      image: time_up.png
      box: {anchor: centre, edges: [-0.44, -0.14, 0.44, 0.02]}
      ink: ["#873c3c", "#ff0000"]
    key: r
  success: # GOAL
    template:
      image: success.png
      box: {anchor: centre, edges: [-0.22, -0.29, 0.22, -0.15]}
      reach: [0.06, 0.12]
      ink: ["#0030cf", "#00d02f"]
    key: r
    leads_to: intro
  new_record:
    counts_as: success
    template:
      image: new_record.png
      box: {anchor: centre, edges: [-0.265, -0.262, 0.265, -0.182]}
      ink: "#00ff00"
    key: r
    leads_to: intro

fonts:
  hud: {folder: digits, ink: ["#ff0000", "#ffff00"]}

numbers:
  timer:
    box: {anchor: bottom, edges: [-0.17, -0.1, 0.15, -0.005]}
    format: "{time_left:m:ss}"
    height: 0.055
    grows: 1.5
  coins:
    box: {anchor: bottom-right, edges: [-0.25, -0.115, -0.09, -0.085]}
    format: "{coins}"
    height: 0.027
    grows: 2

reward:
  numbers:
    coins: {weight: 0.3, total: 10} # much less, and the bonus for new places outweighs them
  time_weight: 0.2

actions:
  keys:
    kind: keys
    choices: [right, [right, down], down, [down, left], left, [left, up], up, [up, right]]

observations:
  centre:
    box: {anchor: centre, edges: [-0.66, -0.4, 0.66, 0.36]}
