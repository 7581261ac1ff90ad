//! Where the lines of a test are, if it runs through several files.

use std::sync::Arc;

/// Gives each line of a test a position, which is its number plus the last position of the files before. So an event
/// carries one number, and in a trace of one file that is its line's.
pub struct Places {
    /// The files that the test has left, each with its last position.
    earlier: Vec<(Arc<str>, usize)>,
    file: Arc<str>,
    last: usize,
}

impl Places {
    pub fn new(file: Arc<str>) -> Self {
        Places { earlier: Vec::new(), file, last: 0 }
    }

    fn offset(&self) -> usize {
        self.earlier.last().map_or(0, |(_, last)| *last)
    }

    /// The position of `line` of the current file.
    #[inline]
    pub fn position(&mut self, line: usize) -> usize {
        self.last = self.offset() + line;
        self.last
    }

    pub fn continue_in(&mut self, file: Arc<str>) {
        let left = std::mem::replace(&mut self.file, file);
        if self.last > self.offset() {
            self.earlier.push((left, self.last));
        }
    }

    /// The file and the line at `position`.
    pub fn locate(&self, position: usize) -> (&str, usize) {
        let (before, rest) = self.earlier.split_at(self.earlier.partition_point(|(_, last)| *last < position));
        let file = rest.first().map_or(&self.file, |(file, _)| file);
        (file, position - before.last().map_or(0, |(_, last)| *last))
    }
}
