# Balloma, by Black River Studios. Geometry and colours only: the game's artwork is not ours to
# ship, so `balloma-agent calibrate` takes the pictures named here from your own phone.
version: 1
app: net.blackriverstudios.balloma
rate_hz: 5

screens:
  playing:
    shows: [counter, timer]
    button: {anchor: top-right, offset: [-0.135, 0.13]}
    leads_to: pause
  pause:
    template:
      image: pause.png
      box: {anchor: top-right, edges: [-0.293, 0.323, -0.173, 0.443]}
      ink: "#ffd19a"
    button: {anchor: top-right, offset: [-0.233, 0.383]}
  fail:
    template:
      image: fail.png
      box: {anchor: centre, edges: [-0.208, -0.195, 0.208, -0.085]}
      ink: "#ffd0b2"
    button: {anchor: [0.216, 0.5], offset: [0, 0.26]}
    face: {image: restart.png, size: 0.2, ink: "#ffd19a"}
  success:
    template:
      image: success.png
      box: {anchor: top, edges: [-0.181, 0.035, 0.181, 0.111]}
      ink: "#ffc896"
    button: {anchor: [0.216, 0.5], offset: [0, 0.26]}

fonts:
  hud: {folder: digits, ink: "#ffbf8f"}

numbers:
  counter:
    box: {anchor: top-left, edges: [0.09, 0.06, 0.75, 0.21]}
    format: "{diamonds} / {diamonds_total}"
    height: 0.091
  timer:
    box: {anchor: bottom-left, edges: [0.16, -0.21, 0.65, -0.06]}
    format: "{time:.1f}"
    height: 0.091

reward:
  numbers:
    diamonds: {weight: 0.3, total: 7, total_from: diamonds_total}
  time_weight: 0.7

# The first of the actions, and of the observations, is the default.
actions:
  swipe:
    kind: swipe
    start: {anchor: right, offset: [-0.22, -0.02]} # clear of the buttons that a fall brings up
  tap:
    kind: tap
    box: {anchor: centre, edges: [-0.3, -0.3, 0.3, 0.3]}
  tilt:
    kind: tilt
  original: # its lengths were pixels of a screen 1,440 high
    kind: swipe
    start: {anchor: [0.9, 0.5]}
    directions: 359
    rest: false
    length: 0.069444
    duration_ms: 500
    polar: true
    length_range: [0.000694, 0.006944]
    duration_range_ms: [1, 2000]

observations:
  centre:
    box: {anchor: centre, edges: [-0.66, -0.5, 0.66, 0.5]}
  original:
    box: {anchor: top-left, edges: [0, 0.194444, 1, 0.777778], stretch: true}
    width: 296
    height: 84
    colour: false
    actions: false

no_touch:
  pause: {anchor: top-right, edges: [-0.22, 0, 0, 0.22]}
