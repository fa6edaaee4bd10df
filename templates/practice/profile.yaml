# The practice game of the virtual phone. `python -m tests.fixtures.make` draws its pictures.
version: 1
app: org.ballomaagent.practice
rate_hz: 5

screens:
  playing:
    shows: [counter, timer]
    button: {anchor: top-right, offset: [-0.13, 0.13]}
    leads_to: pause
  pause:
    template:
      image: pause.png
      box: {anchor: centre, edges: [-0.28, -0.245, 0.28, -0.095]}
      ink: "#ffe1be"
    button: {anchor: centre, offset: [0.25, 0.22]}
    face: {image: restart.png, size: 0.16, ink: "#ffc496"}
  fail:
    template:
      image: fail.png
      box: {anchor: centre, edges: [-0.3, -0.245, 0.3, -0.095]}
      ink: "#ffe1be"
    button: {anchor: centre, offset: [-0.25, 0.22]}
    face: {image: restart.png, size: 0.16, ink: "#ffc496"}
  success:
    template:
      image: success.png
      box: {anchor: top, edges: [-0.41, 0.085, 0.41, 0.235]}
      ink: "#ffe1be"
    button: {anchor: centre, offset: [-0.25, 0.22]}
    face: {image: restart.png, size: 0.16, ink: "#ffc496"}

fonts:
  hud: {folder: digits, ink: "#ffc496"}

numbers:
  counter:
    box: {anchor: top-left, edges: [0.16, 0.085, 0.52, 0.185]}
    format: "{diamonds} / {diamonds_total}"
    height: 0.09
  timer:
    box: {anchor: bottom-left, edges: [0.2, -0.185, 0.56, -0.085]}
    format: "{time:.1f}"
    height: 0.09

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
    touch_alternative: joystick
  joystick:
    kind: joystick
    centre: {anchor: left, offset: [0.2, 0]}
  original:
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
