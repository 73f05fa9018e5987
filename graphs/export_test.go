package graphs

var Sketch = (*Graph).sketch
