//! A list for each of a dense range of keys, all in one allocation.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

use cranelift_entity::EntityRef;

#[derive(Clone, Debug)]
pub struct Lists<K, T> {
    /// One more than there are keys.
    starts: Vec<u32>,
    items: Vec<T>,
    keys: PhantomData<K>,
}

impl<K: EntityRef, T> Default for Lists<K, T> {
    fn default() -> Self {
        Lists::with_capacity(0, 0)
    }
}

impl<K: EntityRef, T: Copy> Lists<K, T> {
    /// Groups items by key, keeping their order.
    pub fn from_pairs(keys: usize, pairs: impl DoubleEndedIterator<Item = (K, T)> + Clone) -> Self {
        let mut starts = vec![0u32; keys + 1];
        pairs.clone().for_each(|(key, _)| starts[key.index()] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items = pairs.clone().next().map_or_else(Vec::new, |(_, filler)| vec![filler; total as usize]);
        pairs.rev().for_each(|(key, item)| {
            starts[key.index()] -= 1;
            items[starts[key.index()] as usize] = item;
        });
        Lists { starts, items, keys: PhantomData }
    }
}

impl<K: EntityRef, T> Lists<K, T> {
    pub fn with_capacity(keys: usize, items: usize) -> Self {
        let mut starts = Vec::with_capacity(keys + 1);
        starts.push(0);
        Lists { starts, items: Vec::with_capacity(items), keys: PhantomData }
    }

    /// Adds the list of the next key.
    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.starts.push(self.items.len() as u32);
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All the lists, end to end.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Where a key's list lies in [`Lists::items`], for tables that run beside it.
    #[inline]
    pub fn range(&self, key: K) -> Range<usize> {
        self.starts[key.index()] as usize..self.starts[key.index() + 1] as usize
    }
}

impl<K: EntityRef, T> Index<K> for Lists<K, T> {
    type Output = [T];

    #[inline]
    fn index(&self, key: K) -> &[T] {
        &self.items[self.range(key)]
    }
}

impl<K: EntityRef, T> IndexMut<K> for Lists<K, T> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut [T] {
        let range = self.range(key);
        &mut self.items[range]
    }
}
