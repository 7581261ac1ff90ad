//! Points and boxes, in pixels, with `y` going down.

use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    pub const fn new(x: f64, y: f64) -> Point {
        Point { x, y }
    }

    pub fn length(self) -> f64 {
        self.x.hypot(self.y)
    }

    /// The same direction with the length 1. A point with no direction gives that to the right.
    pub fn unit(self) -> Point {
        if self.length() > 0.0 { self * (1.0 / self.length()) } else { Point::new(1.0, 0.0) }
    }

    /// Turned by a right angle, against the clock.
    pub fn normal(self) -> Point {
        Point::new(self.y, -self.x)
    }

    pub fn dot(self, other: Point) -> f64 {
        self.x * other.x + self.y * other.y
    }
}

impl Add for Point {
    type Output = Point;
    fn add(self, other: Point) -> Point {
        Point::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Point;
    fn sub(self, other: Point) -> Point {
        self + other * -1.0
    }
}

impl Mul<f64> for Point {
    type Output = Point;
    fn mul(self, factor: f64) -> Point {
        Point::new(self.x * factor, self.y * factor)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Rectangle {
    pub centre: Point,
    /// The width and the height.
    pub size: Point,
}

impl Rectangle {
    pub fn of_size(width: f64, height: f64) -> Rectangle {
        Rectangle { centre: Point::default(), size: Point::new(width, height) }
    }

    /// The least box that holds all `points`.
    pub fn around(points: impl Iterator<Item = Point>) -> Rectangle {
        let widen = |(low, high): (Point, Point), (point, _): (Point, Point)| {
            (Point::new(low.x.min(point.x), low.y.min(point.y)), Point::new(high.x.max(point.x), high.y.max(point.y)))
        };
        let (low, high) = points.map(|point| (point, point)).reduce(widen).unwrap_or_default();
        Rectangle { centre: (low + high) * 0.5, size: high - low }
    }

    pub fn at(self, centre: Point) -> Rectangle {
        Rectangle { centre, ..self }
    }

    pub fn top_left(self) -> Point {
        self.centre - self.size * 0.5
    }

    pub fn corners(self) -> [Point; 2] {
        [self.top_left(), self.top_left() + self.size]
    }

    pub fn grown(self, margin: f64) -> Rectangle {
        Rectangle { size: self.size + Point::new(margin, margin) * 2.0, ..self }
    }

    pub fn contains(self, point: Point) -> bool {
        let offset = point - self.centre;
        2.0 * offset.x.abs() < self.size.x && 2.0 * offset.y.abs() < self.size.y
    }

    /// Where the line from the centre towards `point` crosses the border.
    pub fn border_towards(self, point: Point) -> Point {
        let direction = (point - self.centre).unit();
        self.centre + direction * (0.5 * (self.size.x / direction.x.abs()).min(self.size.y / direction.y.abs()))
    }

    /// How far the box reaches from its centre along `direction`, which has the length 1.
    pub fn reach(self, direction: Point) -> f64 {
        0.5 * (self.size.x * direction.x.abs() + self.size.y * direction.y.abs())
    }
}

/// The point at this `fraction` of a route's length, and the route's direction there.
pub fn along(route: &[Point], fraction: f64) -> (Point, Point) {
    let segments = || route.windows(2).map(|ends| (ends[0], ends[1] - ends[0]));
    let mut rest = fraction * segments().map(|(_, segment)| segment.length()).sum::<f64>();
    for (start, segment) in segments() {
        if rest <= segment.length() {
            return (start + segment.unit() * rest, segment.unit());
        }
        rest -= segment.length();
    }
    (route.last().copied().unwrap_or_default(), Point::default().unit())
}
